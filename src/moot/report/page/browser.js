// The transcript browser's filters and pages.

const PAGE_SIZE = 15;
const TYPING_PAUSE_MS = 200;
const OUTCOMES = ["right", "wrong", "ungraded", "tie", "unparsed", "truncated", "failed"];

// An outage or an unreadable reply is not a wrong answer; a tie may be listed under both.
function hasOutcome(row, outcome) {
  return row.status === outcome || (row.outcome === outcome && ["ok", "tie"].includes(row.status));
}

function browse(archive) {
  const ids = ["team", "outcome", "changed", "search", "count", "previous", "next", "results"];
  const [team, outcome, changed, search, count, previous, next, results] = ids.map((id) =>
    document.getElementById(id));
  let found = { rows: [], first: 0, searching: false };
  let latestDrawing = 0;
  let typing;

  function showCount() {
    const { rows, first, searching } = found;
    const last = Math.min(first + PAGE_SIZE, rows.length);
    const range = `${(first + 1).toLocaleString("en")}–${last.toLocaleString("en")}`;
    const shown = rows.length ? `${range} of ${counted(rows.length, "transcript")}` : "No transcripts match";
    count.textContent = searching ? `Searching… ${rows.length.toLocaleString("en")} so far` : shown;
    previous.disabled = first === 0;
    next.disabled = last >= rows.length;
  }

  async function showPage() {
    const drawing = ++latestDrawing;
    results.setAttribute("aria-busy", true);
    const rows = found.rows.slice(found.first, found.first + PAGE_SIZE);
    const transcripts = await Promise.all(rows.map((row) => archive.transcript(row)));
    if (drawing !== latestDrawing) return;
    results.replaceChildren(...transcripts.map(transcriptView));
    results.setAttribute("aria-busy", found.searching);
    showCount();
  }

  async function filter() {
    const wanted = (row) =>
      (!team.value || row.team === Number(team.value)) &&
      (!outcome.value || hasOutcome(row, outcome.value)) &&
      (!changed.checked || row.changed);
    const words = search.value.trim();
    const mine = { rows: words ? [] : archive.rows.filter(wanted), first: 0, searching: !!words };
    found = mine;
    await showPage();
    if (!words) return;
    for await (const rows of archive.search(words, wanted)) {
      if (found !== mine) return;
      const pageGrows = rows.length && mine.rows.length < mine.first + PAGE_SIZE;
      for (const row of rows) mine.rows.push(row);
      if (pageGrows) await showPage();
      showCount();
    }
    if (found !== mine) return;
    mine.searching = false;
    results.setAttribute("aria-busy", false);
    showCount();
  }

  function turnPage(step) {
    found.first += step * PAGE_SIZE;
    showCount();
    showPage();
  }

  archive.teams.forEach((name, number) => team.add(new Option(name, number)));
  for (const name of OUTCOMES) {
    if (archive.rows.some((row) => hasOutcome(row, name))) outcome.add(new Option(name, name));
  }
  for (const control of [team, outcome, changed]) control.addEventListener("change", filter);
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(filter, TYPING_PAUSE_MS);
  });
  previous.addEventListener("click", () => turnPage(-1));
  next.addEventListener("click", () => turnPage(1));
  return filter();
}

if (document.getElementById("index")) await browse(new Archive(await unpack("index")));
