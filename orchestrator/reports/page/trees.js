{
  const MOST_MATCHES = 200, FIRST_LETTER = 0x100;
  const [data, choice, search, found, matches, parses] = ["views", "view", "search", "found", "matches", "parses"]
    .map((id) => document.getElementById(id));
  const views = JSON.parse(data.textContent);

  const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
  const key = ([start, end]) => `${start} ${end}`;
  const unpack = (letters) => Array.from({ length: letters.length / 2 }, (_, n) =>
    [0, 1].map((edge) => letters.charCodeAt(2 * n + edge) - FIRST_LETTER));

  function draw(title, words, spans, kindOf) {
    const tree = element("div", "tree"), depths = words.map(() => 1), box = element("div", "parse");
    tree.append(...words.map((word) => element("span", "word", word)));
    for (const span of [...spans].sort((a, b) => a[1] - a[0] - (b[1] - b[0]))) {
      const [start, end, label] = span, row = Math.max(...depths.slice(start, end)) + 1;
      depths.fill(row, start, end);
      const bar = element("div", `bar ${kindOf(span)}`, label);
      bar.style.gridArea = `${row} / ${start + 1} / auto / ${end + 1}`;
      bar.title = words.slice(start, end).join(" ");
      tree.append(bar);
    }
    box.append(element("h3", "", title), tree);
    parses.append(box);
  }

  function show() {
    parses.replaceChildren();
    if (!matches.value) return;
    const view = views[choice.selectedIndex], words = view.texts[matches.value].split(" "), gold = view.gold[matches.value];
    const counted = (spans) => new Set(spans.filter(([start, end]) => view.rootCounts || end - start < words.length).map(key));
    const right = new Set(gold?.map(key));
    draw(gold ? "gold" : "no gold tree", words, gold ?? [], () => "");
    for (const [name, trees] of view.models) {
      const spans = unpack(trees[matches.value]), ours = counted(spans), theirs = counted(gold ?? []);
      const shared = [...ours].filter((span) => theirs.has(span)).length, total = ours.size + theirs.size;
      const title = gold ? `${name} \u00b7 F1 ${total ? Math.round(200 * shared / total) : 100}` : name;
      draw(title, words, spans, (span) => (!gold ? "" : right.has(key(span)) ? "right" : "wrong"));
    }
  }

  function filter() {
    const view = views[choice.selectedIndex], [whole, partial] = findRows(view, search.value.trim());
    const rows = [...whole, ...partial];
    const title = (row) => [row + 1, view.ids[row], view.texts[row]].filter(Boolean).join(" \u00b7 ");
    matches.replaceChildren(...rows.slice(0, MOST_MATCHES).map((row) => new Option(title(row), row)));
    matches.selectedIndex = rows.length ? 0 : -1;
    const among = view.texts.length < view.total ? `the first ${view.texts.length} of ${view.total}` : view.total;
    const within = partial.length ? `, then ${partial.length} within longer words` : "";
    found.textContent = `${whole.length} of ${among}${within}` + (rows.length > MOST_MATCHES ? `; ${MOST_MATCHES} listed` : "");
    show();
  }

  search.addEventListener("input", filter);
  choice.addEventListener("change", filter);
  matches.addEventListener("change", show);
  filter();
}
