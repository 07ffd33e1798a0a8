// Usage: node shoot.js NAME.scene.json...
// Draws each scene in Chromium. Writes NAME.png, and the texts and colours into NAME.drawn.json.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { chromium, type Page, type Route } from 'playwright-core';

import type { Scene } from './scene';

// No request leaves the browser: each is answered from a file, or refused.
const ORIGIN = 'http://localhost';
const PAGE = `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="page.css">
  <body style="margin: 0"><script src="page.js"></script>`;
const ICONS = join(dirname(require.resolve('@grafana/ui/package.json')), 'dist/public/img/icons');
const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-sync'];

// A busy machine is slow, which is no failure.
const PATIENCE_MS = 300_000;

function serve(route: Route): Promise<void> {
  const path = new URL(route.request().url()).pathname;
  const [, icon] = path.split('/img/icons/');
  if (path === '/') {
    return route.fulfill({ body: PAGE, contentType: 'text/html' });
  } else if (icon) {
    return route.fulfill({ path: join(ICONS, icon) });
  }
  return path.startsWith('/page.') ? route.fulfill({ path: join(__dirname, path) }) : route.abort();
}

async function shoot(page: Page, file: string): Promise<void> {
  const name = file.replace(/\.scene\.json$/, '');
  const scene: Scene = JSON.parse(readFileSync(file, 'utf8'));
  await page.evaluate((each) => window.draw(each), scene);

  // A graph is drawn some frames after its legend has been measured, and its marks after that.
  const graphs = scene.kind === 'board' ? scene.panels.filter(({ type }) => type === 'timeseries') : [];
  const plots = graphs.filter(({ targets }) => targets.some(({ answer }) => answer.length > 0)).length;
  await page.waitForFunction((count) => document.querySelectorAll('[data-marks]').length === count, plots);
  await page.locator('#root').screenshot({ path: `${name}.png` });
  writeFileSync(`${name}.drawn.json`, JSON.stringify(await page.evaluate(() => window.read())));
}

async function main(): Promise<void> {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: QUIET, timeout: PATIENCE_MS });
  const page = await browser.newPage({ viewport: { width: 1600, height: 2000 }, locale: 'en-US' });
  page.setDefaultTimeout(PATIENCE_MS);
  page.on('pageerror', (error) => {
    console.error(error);
    process.exit(1);
  });
  await page.route('**', serve);
  await page.goto(ORIGIN);
  for (const file of process.argv.slice(2)) {
    await shoot(page, file);
  }
  await browser.close();
}

main();
