{
  const MOST_MATCHES = 200;
  const NO_F1 = 101;
  const MARKS = ["", "right", "wrong"];
  const [data, choice, search, found, matches, note, parses] =
    ["views", "view", "search", "found", "matches", "view-note", "parses"].map((id) => document.getElementById(id));
  const views = JSON.parse(data.textContent);

  const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });

  // Return a function from a sentence's number to its F1 and spans. tree_browser.py has the layout.
  async function unpack(packed, sentences) {
    const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const numbers = new Uint16Array(await new Response(stream).arrayBuffer());
    const allSpans = (numbers.length - 2 * sentences) / 3;
    return (row) => {
      const first = numbers.subarray(0, row).reduce((sum, count) => sum + count, 2 * sentences);
      const spans = Array.from({ length: numbers[row] }, (_, n) => ({
        start: numbers[first + n],
        end: numbers[first + n + allSpans],
        mark: MARKS[numbers[first + n + 2 * allSpans]],
      }));
      return { f1: numbers[sentences + row], spans };
    };
  }

  // The long name of a part may break after its underscores.
  function wordElement(word) {
    const span = element("span", "word");
    span.append(...word.split(/(?<=_)/).flatMap((piece) => [element("span", "", piece), element("wbr")]));
    return span;
  }

  function draw(title, words, spans) {
    const tree = element("div", "tree");
    const depths = words.map(() => 1);
    tree.append(...words.map(wordElement));
    for (const { start, end, label, mark = "" } of spans.sort((a, b) => a.end - a.start - (b.end - b.start))) {
      const row = Math.max(...depths.slice(start, end)) + 1;
      depths.fill(row, start, end);
      const bar = element("div", `bar ${mark}`, label);
      bar.style.gridArea = `${row} / ${start + 1} / auto / ${end + 1}`;
      bar.title = words.slice(start, end).join(" ");
      tree.append(bar);
    }
    const scroller = element("div", "scroll");
    scroller.tabIndex = 0;
    scroller.append(tree);
    const box = element("div", "parse");
    box.append(element("h3", "", title), scroller);
    return box;
  }

  // The choice is kept in the history's entry, so that Back and a reload return to it.
  function remember() {
    history.replaceState({ view: choice.selectedIndex, query: search.value, row: matches.value }, "");
  }

  async function show() {
    remember();
    const view = views[choice.selectedIndex];
    const row = matches.value;
    parses.replaceChildren();
    if (!row) return;
    view.trees ??= Promise.all(view.models.map(([, packed]) => unpack(packed, view.texts.length)));
    const trees = await view.trees;
    if (view !== views[choice.selectedIndex] || row !== matches.value) return;
    const words = view.texts[row].split(" ");
    const gold = view.gold[row]?.map(([start, end, label]) => ({ start, end, label }));
    const drawn = view.models.map(([name], place) => {
      const { f1, spans } = trees[place](Number(row));
      return draw(f1 === NO_F1 ? name : `${name} \u00b7 F1 ${f1}`, words, spans);
    });
    parses.replaceChildren(draw(gold ? "gold" : "no gold tree", words, gold ?? []), ...drawn);
  }

  // List the rows that match, and choose the first. The row `kept` is chosen instead, even if it does not match.
  function filter(kept = "") {
    const view = views[choice.selectedIndex];
    const [whole, partial] = findRows(view, search.value.trim());
    const rows = [...whole, ...partial];
    const listed = rows.slice(0, MOST_MATCHES);
    const chosen = kept && kept < view.texts.length ? Number(kept) : listed[0];
    if (chosen !== undefined && !listed.includes(chosen)) listed.unshift(chosen);
    const title = (row) => [row + 1, view.ids[row], view.texts[row]].filter(Boolean).join(" \u00b7 ");
    matches.replaceChildren(...listed.map((row) => new Option(title(row), row)));
    matches.selectedIndex = listed.indexOf(chosen);
    const among = view.texts.length < view.total ? `the first ${view.texts.length} of ${view.total}` : view.total;
    const within = partial.length ? `, then ${partial.length} within longer words` : "";
    found.textContent = `${whole.length} of ${among}${within}` + (rows.length > MOST_MATCHES ? `; ${MOST_MATCHES} listed` : "");
    note.textContent = view.note;
    show();
  }

  search.addEventListener("input", () => filter());
  choice.addEventListener("change", () => filter(matches.value));
  matches.addEventListener("change", show);
  addEventListener("hashchange", remember);
  choice.selectedIndex = views[history.state?.view] ? history.state.view : 0;
  search.value = history.state?.query ?? "";
  filter(history.state?.row);
}
