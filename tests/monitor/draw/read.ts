// Reads back what the browser drew, for the tests.
import type { Drawn, DrawnPanel } from './scene';

function all(parent: Element, selector: string): HTMLElement[] {
  return [...parent.querySelectorAll<HTMLElement>(selector)];
}

function drawn(element: HTMLElement): Drawn {
  const link = element.querySelector('a');
  return {
    text: element.textContent,
    colour: getComputedStyle(link ?? element).color,
    background: getComputedStyle(element).backgroundColor,
    link: link?.getAttribute('href') ?? null,
  };
}

function readPanel(panel: HTMLElement): DrawnPanel {
  const [content] = all(panel, '[data-testid$="panel content"]');
  const headings = all(content, '[role=columnheader]').map((cell) => cell.textContent);
  return {
    texts: all(content, 'div')
      .filter((each) => each.textContent.trim() && !each.querySelector('div'))
      .map(drawn),
    rows: all(content, '[role=row]')
      .map((row) => all(row, '[role=gridcell]'))
      .filter((cells) => cells.length > 0)
      .map((cells) => Object.fromEntries(cells.map((cell, index) => [headings[index], drawn(cell)]))),
    marks: all(content, '[data-mark]').map((mark) => mark.dataset.mark!),
  };
}

export function read(): Record<string, DrawnPanel> {
  return Object.fromEntries(all(document.body, '[data-panel]').map((each) => [each.dataset.panel, readPanel(each)]));
}
