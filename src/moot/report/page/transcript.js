// One transcript on the page. Its texts only ever become text nodes.

const MAX_DOTS = 120;
const NO_ANSWER = {
  tie: "the agents tied",
  unparsed: "none could be read",
  truncated: "the reply was cut off before it gave one",
  failed: "a call failed",
};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

const brief = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1)}…` : text);
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const badge = (kind, text) => element("span", `badge ${kind}`, text);

function gradeOf(answer, { right }) {
  if (answer == null) return "none";
  return right ? (right.includes(answer) ? "right" : "wrong") : "ungraded";
}

function turnView(turn, before, transcript, severalModels) {
  const grade = gradeOf(turn.answer, transcript);
  const sign = { right: "✓ ", wrong: "✗ " }[grade] ?? "";
  const changed = !turn.remark && before != null && turn.answer != null && before !== turn.answer;
  const notes = [
    changed && `changed its mind from ${brief(before, 30)}`,
    turn.forced && "forced by a follow-up",
    turn.cut_off && "cut off",
    turn.refused && "refused",
    turn.dropped && `${turn.dropped} oldest left out`,
  ];
  const heard = turn.heard && `heard ${turn.heard.map((seat) => seat + 1).sort((a, b) => a - b).join(", ")}`;
  const about = [turn.role, severalModels && turn.model, heard].filter(Boolean).join(" · ");
  return element("div", "turn",
    element("b", "", `Agent ${turn.seat + 1} `),
    element("small", "", about),
    element("div", "badges",
      !turn.remark && badge(grade, sign + brief(turn.answer ?? "no answer", 60)),
      ...notes.filter(Boolean).map((note) => badge("problem", note))),
    element("p", "text reply", turn.text),
    turn.recalled.length && element("details", "",
      element("summary", "", `${counted(turn.recalled.length, "case")} recalled, nearest first`),
      ...turn.recalled.map(([text, answer]) => element("p", "text case", text, "\n", element("b", "", answer)))),
    turn.system && element("details", "",
      element("summary", "", "System prompt"), element("p", "text system", turn.system)),
    turn.prompt && element("details", "",
      element("summary", "", "Prompt"), element("p", "text prompt", turn.prompt)));
}

function bodyView(transcript) {
  const { question, rounds, answer } = transcript;
  const choices = question.choices.map((text, n) => `${String.fromCharCode(65 + n)}) ${text}`);
  const known = question.answers.length && `Known answer: ${question.answers.join(" or ")}`;
  const body = element("div", "body",
    element("p", "text", [question.text, ...choices].join("\n")),
    known && element("p", "text quiet", known));
  const severalModels = new Set(rounds.flat().map((turn) => turn.model)).size > 1;
  const latest = new Map();
  rounds.forEach((turns, number) => {
    const actions = [...new Set(turns.map((turn) => turn.action))].join(" and ");
    const views = turns.map((turn) => turnView(turn, latest.get(turn.seat), transcript, severalModels));
    body.append(element("h4", "", `Round ${number}: ${actions}`), element("div", "round", ...views));
    for (const turn of turns) if (!turn.remark && turn.answer != null) latest.set(turn.seat, turn.answer);
  });
  const agree = answer != null && `${Math.round(transcript.agreement * 100)}% agree`;
  const { confidence, grade } = transcript;
  const sure = confidence != null && `${Math.round(confidence * 100)}% confident (${transcript.calibrated ? "calibrated" : "raw"})`;
  const scored = grade && `scored ${Number(grade.value.toPrecision(3))}`;
  const facts = [agree, sure, scored, grade?.explanation, counted(transcript.calls, "call"), counted(transcript.tokens, "token")];
  body.append(
    element("h4", "", "The team's answer"),
    element("p", "text strong", answer ?? `No answer: ${transcript.error || NO_ANSWER[transcript.status]}`),
    element("p", "note", facts.filter(Boolean).join(" · ")));
  return body;
}

// A dot for each answer, round by round.
function trailView(transcript) {
  const dots = (turns) => turns
    .filter((turn) => !turn.remark)
    .map((turn) => element("i", gradeOf(turn.answer, transcript)));
  const rounds = transcript.rounds.flat().length <= MAX_DOTS ? transcript.rounds : [];
  const trail = element("span", "trail", ...rounds.map((turns) => element("span", "", ...dots(turns))));
  trail.title = "Each agent's answer, round by round";
  return trail;
}

function transcriptView(transcript) {
  const { question, outcome, status, answer } = transcript;
  const about = [
    transcript.team,
    question.id,
    `trial ${transcript.trial}`,
    answer != null && `answered ${brief(answer, 40)}${status === "tie" ? " on a tie" : ""}`,
  ];
  const view = element("details", "transcript", element("summary", "",
    answer == null ? badge("problem", status) : badge(outcome, outcome),
    element("span", "gist",
      element("span", "", brief(question.text, 240)),
      element("small", "", about.filter(Boolean).join(" · "))),
    trailView(transcript)));
  view.addEventListener("toggle", () => view.append(bodyView(transcript)), { once: true });
  return view;
}
