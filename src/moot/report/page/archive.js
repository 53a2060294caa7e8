// Reads what archive.py wrote. A transcript is known by its row in the index.

const CHUNKS_KEPT = 24;

async function unpack(id) {
  const binary = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = binary.charCodeAt(n);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

class Archive {
  #chunks = new Map();

  constructor({ teams, outcomes, statuses, starts, rows }) {
    this.teams = teams;
    this.starts = starts;
    this.rows = rows.map(([team, outcome, status, changed], number) => ({
      number, team, changed, outcome: outcomes[outcome], status: statuses[status],
    }));
  }

  #chunk(number) {
    if (!this.#chunks.has(number)) {
      if (this.#chunks.size >= CHUNKS_KEPT) this.#chunks.delete(this.#chunks.keys().next().value);
      this.#chunks.set(number, unpack(`chunk-${number}`));
    }
    return this.#chunks.get(number);
  }

  async transcript(row) {
    const number = this.starts.findLastIndex((start) => start <= row.number);
    const { texts, questions, turns, transcripts } = await this.#chunk(number);
    const stored = transcripts[row.number - this.starts[number]];
    const question = questions[stored.question];
    const withTexts = (turn) => ({
      ...turn, text: texts[turn.text], prompt: turn.prompt.map((piece) => texts[piece]).join(""),
      system: texts[turn.system], recalled: turn.recalled.map(([text, answer]) => [texts[text], answer]),
    });
    return {
      ...row,
      ...stored,
      team: this.teams[row.team],
      question: { ...question, text: texts[question.text] },
      rounds: stored.rounds.map((round) => round.map((turn) => withTexts(turns[turn]))),
    };
  }

  // Chunk by chunk, the wanted rows whose question or replies hold the words.
  async *search(words, wanted) {
    const pattern = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
    const holds = (text) => pattern.test(text);
    for (let number = 0; number < this.starts.length - 1; number++) {
      const start = this.starts[number];
      const rows = this.rows.slice(start, this.starts[number + 1]).filter(wanted);
      if (!rows.length) continue;
      const { texts, questions, turns, transcripts } = await this.#chunk(number);
      const asked = questions.map((q) => [q.id, texts[q.text], ...q.choices].some(holds));
      const said = turns.map((turn) => holds(texts[turn.text]));
      yield rows.filter((row) => {
        const { question, rounds } = transcripts[row.number - start];
        return asked[question] || rounds.flat().some((turn) => said[turn]);
      });
    }
  }
}
