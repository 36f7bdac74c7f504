// Long lists show a page at a time. Without scripts they show whole.
for (const list of document.querySelectorAll("[data-page]")) {
  const items = [...list.querySelectorAll(".item")];
  const [form, more, none] = ["form", ".more", ".none"].map((name) => list.querySelector(name));
  const page = Number(list.dataset.page);
  let limit = page;

  const fits = (item) => {
    const { kind, label, words } = Object.fromEntries(new FormData(form));
    return (
      (!kind || item.dataset.kind === kind) &&
      (!label || item.dataset.labels.split(" ").includes(label)) &&
      plainText(item).includes(words.trim().toLowerCase())
    );
  };
  const show = () => {
    const fitting = form ? items.filter(fits) : items;
    const shown = new Set(fitting.slice(0, limit));
    for (const item of items) item.hidden = !shown.has(item);
    more.hidden = fitting.length <= limit;
    more.textContent = `Show more (${fitting.length - shown.size} left)`;
    if (none) none.hidden = fitting.length > 0;
  };

  if (!items.length) continue;
  more.addEventListener("click", () => {
    limit += 4 * page;
    show();
  });
  form?.addEventListener("submit", (event) => event.preventDefault());
  form?.addEventListener("input", () => {
    limit = page;
    show();
  });
  show();
}

// The sentence without the labels that displaCy sets inside it.
function plainText(item) {
  const nodes = [...item.querySelector(".entities").childNodes];
  const texts = nodes.map((node) => (node.firstChild ?? node).textContent || " ");
  return texts.join("").toLowerCase();
}
