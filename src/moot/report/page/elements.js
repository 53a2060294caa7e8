// What the other scripts build the page from. Texts only ever become text nodes.

// A direction override would make a text read as something that it is not.
const withoutOverrides = (child) => (typeof child === "string" ? child.replace(/[\u202d\u202e]/g, "\ufffd") : child);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean).map(withoutOverrides));
  return made;
}

function brief(text, limit) {
  const characters = [...text.slice(0, 2 * limit + 2)];
  return characters.length > limit ? `${characters.slice(0, limit - 1).join("")}…` : text;
}

const byId = (id) => document.getElementById(id);
const byText = new Intl.Collator("en", { numeric: true }).compare;
const figure = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${figure(n)} ${noun}${n === 1 ? "" : "s"}`;
// Only a certainty reads 100%.
const percent = (share) => (share == null ? "" : `${Math.min(Math.round(share * 1000), share < 1 ? 999 : 1000) / 10}%`);
const score = (value) => (value == null ? "" : String(Number(value.toPrecision(3))));
const badge = (kind, ...content) => element("span", `badge ${kind}`, ...content);
// Users' and models' words, which keep their own direction among ours.
const theirs = (text, limit = Infinity) => element("bdi", "", brief(text, limit));
const joined = (parts, between = " · ") =>
  parts.filter(Boolean).flatMap((part, n) => (n ? [between, part] : [part])).flat();
