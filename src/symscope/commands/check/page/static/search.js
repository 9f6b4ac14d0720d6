// The Symbols section. Names reach the page only as text nodes.

const FIRST_RESULTS = 8, MORE_RESULTS = 50, FIRST_FACTS = 6;

const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

class Search {
  set = null; // the link whose symbols alone are searched

  constructor(table) {
    this.table = table;
    const installs = byId("install");
    installs.append(new Option("All installs", -1), ...table.installs.map((title, n) => new Option(title, n)));
    installs.hidden = table.installs.length < 2;
    for (const id of ["query", "kind", "install"]) byId(id).addEventListener("input", () => this.run());
    byId("more").addEventListener("click", () => this.#show(MORE_RESULTS)[0].focus());
    byId("widen").addEventListener("click", () => this.narrow(null));
    this.run();
  }

  /** To the symbols of a finding or a band. */
  narrow(link) {
    this.set = link?.dataset;
    byId("query").value = byId("kind").value = "";
    byId("install").value = /^flow-(\d+)/.exec(this.set?.set)?.[1] ?? -1;
    this.run();
    byId("query").focus({ preventScroll: true });
  }

  run() {
    const { table, set } = this, query = byId("query").value;
    this.install = Number(byId("install").value);
    this.found = table.find({ query, kind: byId("kind").value, install: this.install, set: set?.set });
    const scope = set ? ` in \u201c${set.label}\u201d.` : ".";
    const leftOut = table.leftOut && !set ? ` Left out: ${counted(table.leftOut, "export")} that nothing refers to.` : "";
    byId("status").textContent = counted(this.found.length, "symbol") + scope + leftOut;
    byId("widen").hidden = !set;
    byId("results").replaceChildren();
    this.#show(set ? MORE_RESULTS : FIRST_RESULTS);
  }

  #show(number) {
    const list = byId("results"), start = list.children.length;
    const items = this.found.slice(start, start + number).map((at) => this.#item(at));
    list.append(...items);
    byId("more").hidden = list.children.length === this.found.length;
    return items;
  }

  #item(at) {
    const raw = this.table.names[at], shown = this.table.shown[at];
    const facts = this.table.factsOf(at, this.install).toSorted((a, b) => URGENCY[a.kind] - URGENCY[b.kind]);
    const item = element("li", "", element("p", "symbol", shown));
    item.tabIndex = -1;
    if (shown !== raw) item.append(element("p", "raw", raw));
    item.append(...facts.slice(0, FIRST_FACTS).map((fact) => this.#row(fact)));
    if (!facts.length) item.append(element("p", "muted", "A finding names it, but nothing exports or binds it."));
    if (facts.length > FIRST_FACTS) {
      const more = element("button", "", `${facts.length - FIRST_FACTS} more`);
      more.addEventListener("click", () => {
        const rows = facts.slice(FIRST_FACTS).map((fact) => this.#row(fact));
        more.replaceWith(...rows);
        rows[0].tabIndex = -1;
        rows[0].focus();
      });
      item.append(more);
    }
    return item;
  }

  #row(fact) {
    const { installs } = this.table, name = (path) => element("span", "names", path);
    const lines = fact.file
      ? [element("p", "", name(fact.file), element("span", "muted", ` ${fact.strength}`))]
      : [
          element("p", "", name(fact.from), " \u2192 ", fact.to === fact.from ? "itself" : fact.to ? name(fact.to) : "nothing known"),
          element("p", "muted", fact.reason + (fact.after ? `, after importing ${fact.after}` : "")),
        ];
    if (installs.length > 1 && this.install < 0) lines.push(element("p", "muted", `in ${installs[fact.install]}`));
    const badge = element("span", `badge ${fact.file ? "quiet" : fact.kind}`, fact.kind);
    return element("div", "fact", badge, element("div", "", ...lines));
  }
}
