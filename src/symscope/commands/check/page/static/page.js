// Start-up, links and keys. All but the search works without scripts.

function offerThemes() {
  const button = byId("theme"), root = document.documentElement.dataset;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const other = () => ((root.theme ? root.theme === "dark" : system.matches) ? "light" : "dark");
  const name = () => (button.textContent = `Use ${other()} colours`);
  button.addEventListener("click", () => {
    root.theme = other();
    name();
  });
  system.addEventListener("change", name);
  name();
  button.hidden = false;
}

function openLinkedFinding() {
  const target = byId(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

async function startSearch() {
  byId("status").textContent = `Reading the symbols${DOTS}`;
  try {
    const data = await unpack(JSON.parse(byId("data").textContent));
    return new Search(await new SymbolTable(data).index());
  } catch (error) {
    byId("status").textContent = `This browser could not read the symbols: ${error.message}`;
    return null;
  }
}

const search = startSearch();
offerThemes();
openLinkedFinding();
addEventListener("hashchange", openLinkedFinding);

addEventListener("click", async (event) => {
  const link = event.target.closest("[data-set]");
  if (!link) return;
  event.preventDefault(); // following it would take the focus from the search box
  (await search)?.narrow(link);
  history.pushState(null, "", "#symbols");
  byId("symbols").scrollIntoView();
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === byId("query")) return;
  event.preventDefault();
  byId("symbols").scrollIntoView();
  byId("query").select();
  byId("query").focus();
});
