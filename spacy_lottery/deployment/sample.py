"""Model-written text, for timing and quantising a pipeline when the user gives none."""

SENTENCES = """\
The harbour authority in Valparaiso reopened two of its five berths on Monday, after divers had \
cleared the wreck of a fishing boat from the channel.
Ingrid Halvorsen, who has run the Nordic Seed Bank since 2019, said that the losses were smaller \
than anyone had feared.
Patients who took 40 mg of atorvastatin a day reported muscle pain no more often than those on \
placebo (11.2% against 10.8%).
"We will not sign anything before March," a spokesman for the Kenyan teachers' union told reporters.
Shares in Okada Electric fell 6 percent.
The album was recorded in a barn outside Leeds over nine days, and its second single stayed in the \
Irish charts for most of the following winter.
Is the library on Carver Street still open on Sundays?
Health officials in Sindh have confirmed 212 cases of dengue since June, most of them in the \
eastern districts of Karachi, where standing water has not been drained.
He was born in a mining town, studied law at the University of Coimbra and served twice as mayor.
Porto beat Celtic 3-1.
Under the new rules, a tenant may end the lease with thirty days' notice if the landlord fails to \
repair the heating.
The bridge, which the Romans began and the Ottomans rebuilt, carries a single lane of traffic.
""".splitlines()
