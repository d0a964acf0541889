// The whole register lives at one address: tabs, a table paged by POST, and a view of each lighthouse.

const main = document.querySelector("main");

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function button(label, onclick, properties = {}) {
  return Object.assign(element("button", label), { onclick }, properties);
}

async function ask(path, options) {
  return (await fetch(`api/${path}`, options)).json();
}

function showWelcome() {
  main.replaceChildren(
    element("h2", "Twelve lights, and not one link to them"),
    element("p", "Everything in this register arrives when you click, and the address never changes."),
  );
}

async function showTable(wanted = 1) {
  const headers = { "Content-Type": "application/json" };
  const { page, pages, rows } = await ask("lights", { method: "POST", headers, body: JSON.stringify({ page: wanted }) });
  const line = (tag, ...cells) => element("tr", ...cells.map((cell) => element(tag, cell)));
  const lines = rows.map((row) => line("td", button(row.name, () => showLight(row.id, page)), row.coast, row.lit));
  const numbers = Array.from({ length: pages }, (_, index) => index + 1);
  main.replaceChildren(
    element("table", line("th", "Lighthouse", "Coast", "First lit"), ...lines),
    ...numbers.map((number) => button(`Page ${number}`, () => showTable(number), { ariaCurrent: number === page })),
  );
}

async function showLight(id, page) {
  const light = await ask(`lights/${id}`);
  const strike = () => fetch(`api/lights/${id}`, { method: "DELETE" }).then(() => showTable(), () => {});
  main.replaceChildren(
    element("h2", light.name),
    element("p", light.story),
    element("p", `Signal: ${light.signal.toLowerCase()}. Kept by ${light.keeper}.`),
    button("Back to the table", () => showTable(page)),
    button("Delete this lighthouse", strike, { className: "danger" }),
  );
}

async function showLogbook() {
  const entries = await ask("logbook");
  main.replaceChildren(element("h2", "From the keeper's log"), element("ol", ...entries.map((entry) => element("li", entry))));
}

const views = { welcome: showWelcome, lights: showTable, logbook: showLogbook };
const tabs = document.querySelectorAll("[data-tab]");

function choose(chosen) {
  for (const tab of tabs) tab.ariaCurrent = tab === chosen;
  views[chosen.dataset.tab]();
}

for (const tab of tabs) tab.addEventListener("click", () => choose(tab));
choose(tabs[0]);
