// The manual's search. It replaces MkDocs's script, whose worker and request both fail in a page opened from a folder.
function loadScript(name) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: `search/${name}`, onload, onerror }));
  });
}

function resultOf({ location, title, text }) {
  const article = document.createElement("article");
  const heading = document.createElement("h3");
  heading.append(Object.assign(document.createElement("a"), { href: location, textContent: title }));
  article.append(heading, Object.assign(document.createElement("p"), { textContent: text.slice(0, 200) }));
  return article;
}

addEventListener("DOMContentLoaded", async () => {
  const results = document.getElementById("mkdocs-search-results");
  const box = document.getElementById("mkdocs-search-query");
  if (!results) return;
  box.value = new URLSearchParams(location.search).get("q") ?? "";
  await Promise.all(["lunr.js", "search_index.js"].map(loadScript));
  const index = lunr(function () {
    this.field("title", { boost: 10 });
    this.field("text");
    searchIndex.docs.forEach((section, id) => this.add({ id, ...section }));
  });

  function search() {
    // As tokens, since lunr's own syntax would refuse a query such as "s3://bucket".
    const terms = lunr.tokenizer(box.value).map(lunr.trimmer);
    const found = terms.length ? index.query((query) => query.term(terms)) : [];
    results.replaceChildren(...found.map(({ ref }) => resultOf(searchIndex.docs[ref])));
    if (!found.length) results.textContent = results.dataset.noResultsText;
  }

  box.addEventListener("input", search);
  search();
});
