// The data that symbols.py wrote, and queries over it. Nothing here touches the page.

// Words of a readable name that a mangled one does not spell, and an outline leaves out.
const UNSPELT = /^(const|unsigned|void|int|bool|char|long|short|float|double|virtual|static|class|struct|enum|public|private|protected|__cdecl|abi)$/;

async function unpack(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function positions(gaps) {
  let position = 0;
  return gaps.map((gap) => (position += gap));
}

/** A name without parameters and template arguments, in lower case. */
function bare(name) {
  const operator = /\boperator\s*(\(\)|[^\w\s(]+)/.exec(name);
  let head = operator ? name.slice(0, operator.index) : name, before;
  head = head.replace(/\[abi:\w+\]/g, "");
  do [before, head] = [head, head.replace(/<[^<>]*>/g, "")]; while (head !== before);
  return (operator ? `${head}operator${operator[1]}` : head.split("(")[0]).toLowerCase().trim();
}

class SymbolTable {
  shown = [];
  bare = [];
  texts = [];

  constructor(data) {
    Object.assign(this, data);
    this.facts = data.names.map(() => []);
    for (const [gaps, install, from, to, outcome, reason, after, part] of data.bindings) {
      this.#add(gaps, { install, from, to, kind: part || outcome, reason, after });
    }
    for (const [gaps, install, file, strength] of data.definitions) {
      this.#add(gaps, { install, file, kind: "defined", strength });
    }
  }

  /** Must finish before `find`. It pauses often, so that the page can be read meanwhile. */
  async index() {
    for (const [at, raw] of this.names.entries()) {
      const short = outline(raw), full = this.readable[at];
      this.shown.push(full ?? short);
      this.bare.push(short.replace(/<\u2026>|\(\u2026?\)$|\u2026$/g, "").toLowerCase());
      this.texts.push(`${this.bare[at]} ${full ?? ""} ${raw}`.toLowerCase());
      if (at % 10000 === 9999) await new Promise((resume) => setTimeout(resume));
    }
    return this;
  }

  #add(gaps, fact) {
    for (const at of positions(gaps)) this.facts[at].push(fact);
  }

  /** `install` is -1 for all. */
  factsOf(at, install) {
    return install < 0 ? this.facts[at] : this.facts[at].filter((fact) => fact.install === install);
  }

  /** The positions of the matching names, the best first. */
  find({ query, kind, install, set }) {
    const head = bare(query);
    const words = (head.match(/operator[^\w\s]+|[^\s:*?&,<>()]+/g) ?? []).filter(
      (word, _, all) => all.length === 1 || !UNSPELT.test(word),
    );
    const whole = query.trim(), literal = whole.toLowerCase();
    if (!words.length && /[^\s*]/.test(query)) words.push(literal); // punctuation alone
    const isOdd = /[<(]/.test(literal); // a raw name may hold what looks like arguments
    // A pasted signature's parameters only choose among overloads.
    const hints = [...new Set(query.toLowerCase().match(/\w{3,}/g))].filter((w) => !words.includes(w));
    // Rank and position share one number, since plain numbers sort several times faster.
    const found = [], size = this.names.length;
    for (const at of set ? positions(this.sets[set]) : this.names.keys()) {
      const text = this.texts[at];
      if (!words.every((word) => text.includes(word)) && !(isOdd && text.includes(literal))) continue;
      const facts = this.factsOf(at, install);
      if ((install >= 0 && !facts.length) || (kind && !isOfKind(facts, kind))) continue;
      const unmet = hints.filter((hint) => !text.includes(hint)).length;
      const length = head ? Math.min(this.names[at].length, 999) : 0;
      const rank = ((this.#closeness(at, whole, head, words.at(-1)) * 100 + unmet) * 10 + urgency(facts)) * 1000 + length;
      found.push(rank * size + at);
    }
    return Array.from(new Float64Array(found).sort(), (key) => key % size);
  }

  #closeness(at, query, head, lastWord) {
    const name = this.bare[at];
    if (!head || this.names[at] === query || this.shown[at] === query) return 0;
    if (name === head || name === `_${head}`) return 1;
    if (name.endsWith(`::${head}`) || head.endsWith(` ${name}`)) return 2;
    if (name.endsWith(`::${lastWord}`)) return 3;
    return name.includes(head) ? 4 : 5;
  }
}

function isOfKind(facts, kind) {
  if (kind !== "shared") return facts.some((fact) => fact.kind === kind);
  const defined = facts.filter((fact) => fact.file);
  return defined.some((fact, n) => n > 0 && fact.install === defined[n - 1].install);
}

const URGENCY = { captured: 0, missing: 1, stays: 2, bound: 3, unchecked: 3, "weak-null": 3, defined: 4 };

function urgency(facts) {
  return facts.reduce((least, fact) => Math.min(least, URGENCY[fact.kind]), 5);
}
