// The view, the filters and the open rows are kept in the address, after its "#".

const address = () => new URLSearchParams(location.hash.slice(1));

// A value may be a list, and an empty one is left out.
function addressWith(changes) {
  const values = address();
  for (const [name, value] of Object.entries(changes)) {
    values.delete(name);
    for (const one of [value].flat()) if (one) values.append(name, one);
  }
  return `#${values}`;
}

const views = [...document.querySelectorAll(".view")];
const tabs = [...document.querySelectorAll("nav a")];
const currentView = () => views.find((view) => view.dataset.view === address().get("view")) ?? views[0];

function showView() {
  const current = currentView();
  views.forEach((view, n) => {
    view.hidden = view !== current;
    tabs[n].ariaCurrent = view === current ? "page" : null;
  });
  linkTabs();
}

function linkTabs() {
  views.forEach((view, n) => (tabs[n].href = addressWith({ view: view.dataset.view })));
}

// Unlike a change of view, this adds no step for the Back button.
function remember(changes) {
  history.replaceState(null, "", addressWith(changes));
  linkTabs();
}

addEventListener("hashchange", () => {
  showView();
  const main = document.querySelector("main");
  if (main.getBoundingClientRect().top < 0) main.scrollIntoView();
});
showView();
