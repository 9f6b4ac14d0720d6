// The outline of a mangled name: its scopes and its own name, as in at::Tensor::add<...>(...).
// That is what people search for, and it takes a small part of a demangler.

const DOTS = "\u2026";
const SPECIAL = {
  TV: "vtable for ", TT: "VTT for ", TI: "typeinfo for ", TS: "typeinfo name for ",
  TH: "TLS init function for ", TW: "TLS wrapper function for ", GV: "guard variable for ",
  Th: "non-virtual thunk to ", Tv: "virtual thunk to ",
};
const STANDARD = {
  St: "std", Sa: "std::allocator", Sb: "std::basic_string", Ss: "std::string",
  Si: "std::istream", So: "std::ostream", Sd: "std::iostream",
};
const OPERATORS = {
  nw: " new", na: " new[]", dl: " delete", da: " delete[]", ps: "+", ng: "-", ad: "&", de: "*",
  co: "~", pl: "+", mi: "-", ml: "*", dv: "/", rm: "%", an: "&", or: "|", eo: "^", aS: "=",
  pL: "+=", mI: "-=", mL: "*=", dV: "/=", rM: "%=", aN: "&=", oR: "|=", eO: "^=", ls: "<<",
  rs: ">>", lS: "<<=", rS: ">>=", eq: "==", ne: "!=", lt: "<", gt: ">", le: "<=", ge: ">=",
  ss: "<=>", nt: "!", aa: "&&", oo: "||", pp: "++", mm: "--", cm: ",", pt: "->", cl: "()", ix: "[]",
};
const LEAD = /^__?Z(T[VTISHW]|GV|T[hv](?:n?\d+_)+)?(Z*)(N[rVK]*[RO]?)?/;
const LENGTH = /\d+/y;
// Within template arguments: what may hold a digit or a capital that opens and closes nothing.
const OPAQUE = /[ST][0-9A-Z]*_|A\d*_|Dv\d+_|DF\d+[_b]|D[a-su-z]|L[a-z]n?[0-9a-f]*E|fp\d*_/y;

function matchAt(pattern, raw, at) {
  pattern.lastIndex = at;
  return pattern.exec(raw)?.[0];
}

/** The position after the template arguments that open at `at`, or -1. */
function skipArguments(raw, at) {
  let depth = 0;
  while (at < raw.length) {
    const letter = raw[at];
    if (letter >= "0" && letter <= "9") {
      const length = matchAt(LENGTH, raw, at);
      at += length.length + Number(length);
      continue;
    }
    const opaque = "STADLf".includes(letter) && matchAt(OPAQUE, raw, at);
    at += opaque ? opaque.length : 1;
    if (opaque) continue;
    if (letter === "X" || letter === "Z" || letter === "D") return -1; // needs a whole parser
    if (letter === "L") { // an enumerator: its type, then its value
      const end = raw.slice(at).search(/[E_]n?\d+E/);
      if (end < 0) return -1;
      at = raw.indexOf("E", at + end + 1) + 1;
    } else if ("INJF".includes(letter)) depth++;
    else if (letter === "E" && --depth === 0) return at;
  }
  return -1;
}

function itaniumOutline(raw, [lead, special, local, nested]) {
  const parts = [];
  let at = lead.length, last = "", isWhole = false;
  while (at < raw.length && !isWhole) {
    const pair = raw.slice(at, at + 2), length = matchAt(LENGTH, raw, at);
    if (length) {
      at += length.length + Number(length);
      parts.push(last = raw.slice(at - Number(length), at));
    } else if (pair[0] === "L") {
      at++;
      continue;
    } else if (STANDARD[pair]) {
      parts.push(STANDARD[pair]);
      last = STANDARD[pair].slice(5);
      at += 2;
      if (pair === "St") continue;
    } else if (OPERATORS[pair] || /^[CD]\d$/.test(pair)) {
      parts.push(OPERATORS[pair] ? `operator${OPERATORS[pair]}` : (pair[0] === "D" ? "~" : "") + last);
      at += 2;
    } else break;
    for (let tag; raw[at] === "B" && (tag = matchAt(LENGTH, raw, at + 1)); ) {
      at += 1 + tag.length + Number(tag);
    }
    if (raw[at] === "I") {
      parts[parts.length - 1] += `<${DOTS}>`;
      if ((at = skipArguments(raw, at)) < 0) break;
    }
    isWhole = !nested || raw[at] === "E";
  }
  if (!parts.length) return raw;
  if (/^h[0-9a-f]{16}$/.test(last)) parts.pop(); // Rust's hash
  const rest = raw.slice(at + (nested ? 1 : 0));
  const call = !isWhole ? DOTS : !rest ? "" : rest === "v" ? "()" : `(${DOTS})`;
  return (SPECIAL[special?.slice(0, 2)] ?? "") + parts.join("::") + call + (local ? `::${DOTS}` : "");
}

function msvcOutline(raw) {
  const found = /^\?(\?[01]|\?_7)?((?:[A-Za-z_]\w*@)+)@(.)/.exec(raw);
  if (!found) return raw;
  const [, special, scopes, kind] = found, parts = scopes.split("@").slice(0, -1).reverse();
  if (special === "?_7") return `vtable for ${parts.join("::")}`;
  if (special) parts.push((special === "?1" ? "~" : "") + parts.at(-1));
  return parts.join("::") + (/\d/.test(kind) ? "" : `(${DOTS})`);
}

/** The name itself, if it is not mangled in a way that is known here. */
function outline(raw) {
  const lead = LEAD.exec(raw);
  return lead ? itaniumOutline(raw, lead) : raw[0] === "?" ? msvcOutline(raw) : raw;
}
