// What a student would stumble on in the page as it is laid out, as a list of sentences.
() => {
  const faults = [], all = selector => [...document.querySelectorAll(selector)];
  const scrolls = own => own.scrollWidth > own.clientWidth + 1;
  for (const own of all('html, #App, .output'))
    if (scrolls(own)) faults.push(`scrolls sideways: ${own.innerText.slice(0, 40)}`);

  const NUMBER = String.raw`[-−]?[\d∞][\d.,e+-]*%?`;
  const VALUE = new RegExp(String.raw`${NUMBER}\s±\s${NUMBER}|\[${NUMBER},\s${NUMBER}\]|${NUMBER}`, 'g');
  for (const cell of all('td, th').filter(own => own.checkVisibility())) {
    const box = cell.closest('.output').getBoundingClientRect();
    const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) {
      range.selectNode(texts.currentNode);
      if (range.getBoundingClientRect().right > box.right + 1) faults.push(`cut: ${cell.innerText}`);
      for (const value of texts.currentNode.data.matchAll(VALUE)) {
        range.setStart(texts.currentNode, value.index);
        range.setEnd(texts.currentNode, value.index + value[0].length);
        const lines = new Set([...range.getClientRects()].map(own => Math.round(own.top)));
        if (lines.size > 1) faults.push(`wrapped: ${value[0]}`);
      }
    }
    if (scrolls(cell)) faults.push(`overflows its column: ${cell.innerText}`);
  }

  // A figure's type is 14.6 px high at its stated width, and cannot be read much under 10.
  for (const panel of all('.lesson-picture'))
    if (panel.width < 0.64 * panel.getAttribute('width')) faults.push(`shrunk: ${panel.alt}`);
  return faults;
}
