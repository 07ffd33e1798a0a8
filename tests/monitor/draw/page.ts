// What runs in the browser.
import { drawBoard } from './board';
import { read } from './read';
import { drawTerminal } from './terminal';

window.read = read;
window.draw = async (scene) => {
  const root = Object.assign(document.createElement('div'), { id: 'root' });
  document.body.replaceChildren(root);
  await (scene.kind === 'board' ? drawBoard(scene, root) : drawTerminal(scene, root));
};
