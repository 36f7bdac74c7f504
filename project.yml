title: "spacy-lottery"
description: >-
  Train an NER model from a few clean sentences and a lot of weakly labelled text. Set variables
  after a dot, as in `spacy project run all . --vars.dataset wikigold`.

directories: ["assets", "corpus", "training", "packages"]

vars:
  # example, wikigold, conll03, ontonotes or covidnews, or a name for your own data.
  dataset: "example"

  # Your own data, in any format that `spacy-lottery convert` reads.
  clean: ""
  dev: ""
  test: ""
  label_map: "" # the names of integer tags
  # Weak labels: either ready made, or raw text and sources for `spacy-lottery label`.
  weak: ""
  text: ""
  terms: "" # one or more of FILE, LABEL=FILE or FOLDER, separated by spaces
  patterns: ""
  model: ""
  model_labels: ""
  function: ""
  case: ""
  lang: "en"

  # The papers' data.
  data_dir: "" # a folder that holds the files, in place of the assets below
  clean_size: 0 # clean sentences to draw; 0 is the paper's share
  weak_size: 0 # weak sentences to draw; 0 is all

  # Training. An empty value leaves the choice to the recipe and the configs.
  recipe: ""
  encoder: ""
  head: ""
  mask: ""
  ratio: ""
  ranking: ""
  out_of_domain: "" # for controster: one or more of FILE or FILE::OLD=NEW,OLD=NEW
  set: "" # one or more settings, such as weak.budget.epochs=2
  code: "" # a Python file that registers labelling functions, recipes or losses
  seed: 0
  gpu_id: -1

  # The packaged model is <lang>_<name>, by default <lang>_<dataset>_ner.
  name: ""
  version: "0.1.0"

  # For the experiments workflow: the names of some tables in docs/benchmarks.md. Empty is all.
  tables: ""

workflows:
  all: [convert, plan, init-model, clean, mask, weak, finetune, evaluate, package]
  experiments: [run-experiments, write-tables]

commands:
  # These two have no deps or outputs, since their inputs vary. What they write changes only when
  # an input does, so the commands after them are skipped.
  - name: convert
    help: "Convert the data to DocBin, and make weak labels for raw text"
    script:
      - >-
        python scripts/prepare.py
        dataset='${vars.dataset}' lang='${vars.lang}' clean='${vars.clean}' dev='${vars.dev}'
        test='${vars.test}' label_map='${vars.label_map}' weak='${vars.weak}' text='${vars.text}'
        terms='${vars.terms}' patterns='${vars.patterns}' model='${vars.model}'
        model_labels='${vars.model_labels}' function='${vars.function}' case='${vars.case}'
        code='${vars.code}' data_dir='${vars.data_dir}' clean_size='${vars.clean_size}'
        weak_size='${vars.weak_size}' seed='${vars.seed}'

  - name: plan
    help: "Check the data and settings, and lay out the recipe's stages"
    script:
      - >-
        python scripts/plan.py
        dataset='${vars.dataset}' lang='${vars.lang}' recipe='${vars.recipe}'
        encoder='${vars.encoder}' head='${vars.head}' mask='${vars.mask}' ratio='${vars.ratio}'
        ranking='${vars.ranking}' seed='${vars.seed}' code='${vars.code}'
        out_of_domain='${vars.out_of_domain}' set='${vars.set}'
        clean='${vars.clean}' weak='${vars.weak}' dev='${vars.dev}' test='${vars.test}'

  - name: init-model
    help: "Write the pipeline that both the clean and the weak stage start from"
    script:
      - python -m spacy_lottery stage 'training/${vars.dataset}' init-model --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.dataset}/plan.json"]
    outputs: ["training/${vars.dataset}/stages/init-model.json"]

  - name: clean
    help: "Stage 1: `spacy train` on configs/clean.cfg, recording importance scores"
    script:
      - python -m spacy_lottery stage 'training/${vars.dataset}' clean --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.dataset}/stages/init-model.json"]
    outputs: ["training/${vars.dataset}/stages/clean.json"]

  - name: mask
    help: "Find p and the safe parameters"
    script:
      - python -m spacy_lottery stage 'training/${vars.dataset}' mask
    deps: ["training/${vars.dataset}/stages/clean.json"]
    outputs: ["training/${vars.dataset}/stages/mask.json"]

  - name: weak
    help: "Stage 2: `spacy train` on configs/weak.cfg, under the mask"
    script:
      - python -m spacy_lottery stage 'training/${vars.dataset}' weak --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.dataset}/stages/mask.json"]
    outputs: ["training/${vars.dataset}/stages/weak.json"]

  - name: finetune
    help: "Stage 3: `spacy train` on configs/finetune.cfg, then again to self-train"
    script:
      - python -m spacy_lottery stage 'training/${vars.dataset}' finetune --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.dataset}/stages/weak.json"]
    outputs: ["training/${vars.dataset}/stages/finetune.json"]

  - name: evaluate
    help: "Score the result on the test data, and write the finished pipeline and its report"
    script:
      - python -m spacy_lottery stage 'training/${vars.dataset}' evaluate --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.dataset}/stages/finetune.json"]
    outputs: ["training/${vars.dataset}/model", "training/${vars.dataset}/scores.json"]

  - name: package
    help: "`spacy package` the model as a wheel, beside the spacy-lottery wheel that it requires"
    script:
      - python scripts/package.py '${vars.dataset}' '${vars.name}' '${vars.version}'
    deps: ["training/${vars.dataset}/model", "spacy_lottery", "pyproject.toml"]
    outputs: ["packages/${vars.dataset}"]

  - name: run-experiments
    help: "Make each run behind docs/benchmarks.md that has no file in results/accuracy yet"
    script:
      - python scripts/run_experiments.py --data-dir='${vars.data_dir}' --tables='${vars.tables}' --gpu-id ${vars.gpu_id}

  - name: write-tables
    help: "Rewrite the accuracy tables and the plot in docs/ from the result files"
    script:
      - python scripts/write_tables.py

# `spacy project assets --extra` downloads these. scripts/paper_data.py verifies the checksums.
assets:
  - dest: "assets/wikigold/train_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/wikigold/train_text.txt"
    checksum: "5681bbc36b5ed184b7245fc83df3d57b"
    extra: true
  - dest: "assets/wikigold/train_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/wikigold/train_label_true.txt"
    checksum: "018b1b3087858e124892d45580d879b7"
    extra: true
  - dest: "assets/wikigold/train_label_dist.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/wikigold/train_label_dist.txt"
    checksum: "5b6680c82d470a0c26e0de09e2d4b2c7"
    extra: true
  - dest: "assets/wikigold/valid_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/wikigold/valid_text.txt"
    checksum: "97ff20b5e636fbdab9dea37b84cc8f14"
    extra: true
  - dest: "assets/wikigold/valid_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/wikigold/valid_label_true.txt"
    checksum: "b4f85360a50309af9ca49d61ea7aa4cd"
    extra: true
  - dest: "assets/wikigold/test_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/wikigold/test_text.txt"
    checksum: "ce52a325cf0312445ab50d798363a728"
    extra: true
  - dest: "assets/wikigold/test_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/wikigold/test_label_true.txt"
    checksum: "7182dfb853ad23cc79f996bea5f7788b"
    extra: true
  - dest: "assets/conll03/train_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/conll/train_text.txt"
    checksum: "3fbbc71ccc75804c9fe914bbecdb30b5"
    extra: true
  - dest: "assets/conll03/train_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/conll/train_label_true.txt"
    checksum: "31c592c2a7c8e5c875f1079651c62964"
    extra: true
  - dest: "assets/conll03/train_label_dist.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/conll/train_label_dist.txt"
    checksum: "2232601e9f4d2d7a77c2c79f2e1790ae"
    extra: true
  - dest: "assets/conll03/valid_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/conll/valid_text.txt"
    checksum: "429c8bc2255bbb51613292ae743f4747"
    extra: true
  - dest: "assets/conll03/valid_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/conll/valid_label_true.txt"
    checksum: "85cddf5b8017b22fc9ac93c5c29f082c"
    extra: true
  - dest: "assets/conll03/test_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/conll/test_text.txt"
    checksum: "ce3dda6155d6f602061d08d16751c6cd"
    extra: true
  - dest: "assets/conll03/test_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/conll/test_label_true.txt"
    checksum: "623bf860ef63c91db769c988b12e8bc6"
    extra: true
  - dest: "assets/ontonotes/train_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/onto/train_text.txt"
    git_blob: "43d45ae9d911235682e2085dcf640a6dcd8f8f50"
    extra: true
  - dest: "assets/ontonotes/train_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/onto/train_label_true.txt"
    checksum: "2a843d2753e6fee7ddac06089f6dd43a"
    extra: true
  - dest: "assets/ontonotes/train_label_dist.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/onto/train_label_dist.txt"
    checksum: "c00185b370f17268c92debac0266cd91"
    extra: true
  - dest: "assets/ontonotes/valid_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/onto/valid_text.txt"
    checksum: "c74f067ba67f34d95e2918f524d1ab9a"
    extra: true
  - dest: "assets/ontonotes/valid_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/onto/valid_label_true.txt"
    checksum: "7943029beaf4c221cb08752877c62ac8"
    extra: true
  - dest: "assets/ontonotes/test_text.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/onto/test_text.txt"
    checksum: "92f23005e1fc13e1aec2bf4b1e979be4"
    extra: true
  - dest: "assets/ontonotes/test_label_true.txt"
    url: "https://raw.githubusercontent.com/yumeng5/RoSTER/bdbba2df3868d85f55e59958bb04b45f7a668ac6/data/onto/test_label_true.txt"
    checksum: "ada57f75e63ac2d7db020c199d831303"
    extra: true
  - dest: "assets/covidnews/train/train_text.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/train/train_text.txt"
    checksum: "1cab47579e428942397d395b93616092"
    extra: true
  - dest: "assets/covidnews/train/train_label_true.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/train/train_label_true.txt"
    checksum: "022d3707f75775c742e4505ac5456f76"
    extra: true
  - dest: "assets/covidnews/train/train_label_dist.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/train/train_label_dist.txt"
    checksum: "f2fa3b5b15e496fa20e33a27d293d4ca"
    extra: true
  - dest: "assets/covidnews/valid/valid_text.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/valid/valid_text.txt"
    checksum: "97ca477cc9d3e222480145c867d31cff"
    extra: true
  - dest: "assets/covidnews/valid/valid_label_true.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/valid/valid_label_true.txt"
    checksum: "e0e70a8eb50aff860c2ad1c8d7adc6bb"
    extra: true
  - dest: "assets/covidnews/test/test_text.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/test/test_text.txt"
    checksum: "7cc5535ad731c024eb53ab9603b1b0c0"
    extra: true
  - dest: "assets/covidnews/test/test_label_true.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/test/test_label_true.txt"
    checksum: "b10897319e8a0ab3df238592ffa4eec8"
    extra: true
  - dest: "assets/covidnews/rest/rest_text.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/rest/rest_text.txt"
    checksum: "337a09ef4ab1a79d6c1a668d67f73123"
    extra: true
  - dest: "assets/covidnews/rest/rest_label_dist.txt"
    url: "https://raw.githubusercontent.com/aleksficek/covidnews-ner/52f073ce54b5d92eca01240f8b76fed688f15497/dataset/rest/rest_label_dist.txt"
    checksum: "998d61dcac6f5b9f6a950e765cf89045"
    extra: true
