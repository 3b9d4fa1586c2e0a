// Words are compared without case or punctuation, so a query need not be split as the data is.
const bare = (word) => word.toLowerCase().normalize("NFC").replace(/[^\p{L}\p{M}\p{N}]/gu, "");
const wordsOf = (text) => text.split(/\s+/).map(bare).filter(Boolean);

// Whether some run of the words spells the term, as "catcher 's" spells "catcher's" and "can not" spells "cannot".
function spells(words, term) {
  return words.some((_, first) => {
    let run = "";
    for (let next = first; next < words.length && run.length < term.length; next++) run += words[next];
    return run === term;
  });
}

// Return the rows that match by whole words, those with the words in a row first, and then the rows that match in part.
function findRows(view, query) {
  const rows = [...view.texts.keys()], terms = wordsOf(query);
  if (/^#\d+$/.test(query)) return [rows.filter((row) => row + 1 === Number(query.slice(1))), []];
  if (!terms.length) return [rows.filter((row) => view.texts[row].includes(query)), []];
  const named = rows.filter((row) => `/${view.ids[row] ?? ""}/`.toLowerCase().includes(`/${query.toLowerCase()}/`));
  if (named.length && query.includes("/")) return [named, []];
  view.words ??= view.texts.map((text, row) => wordsOf(`${view.ids[row]?.replaceAll("/", " ") ?? ""} ${text}`));
  const [phrase, whole, partial] = [[], [], []];
  view.words.forEach((words, row) => {
    if (spells(words, terms.join(""))) phrase.push(row);
    else if (terms.every((term) => spells(words, term))) whole.push(row);
    else if (terms.every((term) => spells(words, term) || words.some((word) => word.includes(term)))) partial.push(row);
  });
  return [[...phrase, ...whole], partial];
}
