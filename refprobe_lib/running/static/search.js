// Sphinx's search finds pages. This points each result at its best section, and quotes it with no fetching.
document.addEventListener("DOMContentLoaded", () => {
  const stemmer = new Stemmer();
  const words = splitQuery((new URLSearchParams(location.search).get("q") ?? "").toLowerCase());
  // A stem may end in a letter that the word lacks, as "entiti" does.
  const stems = words.map((word) => stemmer.stemWord(word).replace(/(?<=...)i$/, ""));

  function refine(item) {
    const link = item.querySelector("a");
    const [page, anchor] = link.getAttribute("href").split("#");
    const counts = ({ text }) => stems.map((stem) => text.toLowerCase().split(stem).length - 1);
    const merit = (section) => counts(section).reduce((sum, count) => sum + (count && 100 + count), 0);
    const sections = (SECTIONS[page] ?? []).filter((section) => (anchor ? section.anchor === anchor : merit(section)));
    const [best] = sections.sort((a, b) => merit(b) - merit(a));
    if (!best) return;
    if (!anchor && best !== SECTIONS[page][0]) link.append(` > ${best.title}`);
    link.href = `${page}#${best.anchor}`;
    const places = stems.map((stem) => best.text.toLowerCase().indexOf(stem, best.title.length)).filter((at) => at >= 0);
    const start = Math.max(best.title.length, (places[0] ?? 0) - 80);
    const snippet = `…${best.text.slice(start, start + 240).replace(/^\S* | \S*$/g, "")}…`;
    item.append(Object.assign(document.createElement("p"), { className: "context", textContent: snippet }));
  }

  const results = document.getElementById("search-results");
  const refineAll = () => results.querySelectorAll("li:not(.refined)").forEach((item) => (item.classList.add("refined"), refine(item)));
  new MutationObserver(refineAll).observe(results, { childList: true, subtree: true });
  refineAll();
});
