// A click on a column's heading sorts its table, and a second click reverses the order.

const byText = new Intl.Collator("en", { numeric: true }).compare;

function figureIn(text) {
  const digits = text.replaceAll(",", "").replace("−", "-").match(/-?\d+(\.\d+)?/);
  return digits ? Number(digits[0]) : -Number.MAX_VALUE;
}

function sortBy(heading) {
  const words = heading.classList.contains("words");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : words;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].map((row) => {
    const text = row.cells[heading.cellIndex].textContent;
    return { row, text, figure: words ? 0 : figureIn(text) };
  });
  rows.sort((a, b) => (a.figure - b.figure || byText(a.text, b.text)) * (ascending ? 1 : -1));
  for (const { row } of rows) body.append(row);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
