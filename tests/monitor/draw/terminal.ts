// Draws a captured screen in a terminal emulator.
import '@xterm/xterm/css/xterm.css';

import { Terminal } from '@xterm/xterm';

import type { TerminalScene } from './scene';

const BACKGROUND = '#111217';
const HIDE_CURSOR = '\x1b[?25l';

export function drawTerminal({ columns, lines }: TerminalScene, root: HTMLElement): Promise<void> {
  const terminal = new Terminal({
    cols: columns,
    rows: lines.length,
    fontFamily: 'DejaVu Sans Mono',
    fontSize: 15,
    theme: { background: BACKGROUND, red: '#ff6b6b' },
  });
  Object.assign(root.style, { width: 'max-content', padding: '12px', background: BACKGROUND });
  terminal.open(root);
  return new Promise((done) => terminal.write(HIDE_CURSOR + lines.join('\r\n'), done));
}
