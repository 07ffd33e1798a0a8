// Lays a dashboard out on Grafana's grid.
import { createTheme, dateTimeFormat, ThemeContext } from '@grafana/data';
import { GlobalStyles, PanelChrome, PortalContainer, Stack, Text } from '@grafana/ui';
import type { ReactElement } from 'react';
import { flushSync } from 'react-dom';
import { createRoot } from 'react-dom/client';

import { PANELS, type Props } from './panels';
import { prepare } from './prepare';
import type { BoardScene } from './scene';

const WIDTH = 1600;
const GAP = 8;
const COLUMN = (WIDTH - GAP) / 24;
const ROW = 30 + GAP;

const theme = createTheme({ colors: { mode: 'dark' } });

function Heading({ scene }: { scene: BoardScene }): ReactElement {
  const clock = (seconds: number): string => dateTimeFormat(seconds * 1000, { format: 'HH:mm:ss', timeZone: 'utc' });
  return (
    <div style={{ padding: `${GAP}px ${2 * GAP}px` }}>
      <Stack gap={3} alignItems="baseline">
        <Text variant="h4">{scene.title}</Text>
        {scene.variables.map((label) => (
          <Text key={label} color="secondary">{`${label}: All`}</Text>
        ))}
        {scene.annotations.map(({ name, iconColor }) => (
          <span key={name} style={{ color: theme.visualization.getColorByName(iconColor) }}>
            {`Dashed vertical lines: ${name.toLowerCase()}`}
          </span>
        ))}
        <Text color="secondary">{`${clock(scene.start)} to ${clock(scene.end)} UTC`}</Text>
      </Stack>
    </div>
  );
}

function Placed(props: Omit<Props, 'width' | 'height'>): ReactElement {
  const { title, description, type, gridPos } = props.panel;
  const Body = PANELS[type];
  return (
    <div data-panel={title} style={{ position: 'absolute', left: GAP + gridPos.x * COLUMN, top: gridPos.y * ROW }}>
      <PanelChrome
        {...{ title, description }}
        width={Math.round(gridPos.w * COLUMN - GAP)}
        height={gridPos.h * ROW - GAP}
        padding={type === 'table' ? 'none' : 'md'}
      >
        {(width: number, height: number) => <Body {...props} {...{ width, height }} />}
      </PanelChrome>
    </div>
  );
}

export async function drawBoard(scene: BoardScene, root: HTMLElement): Promise<void> {
  const data = await Promise.all(scene.panels.map((panel) => prepare(panel, scene, theme)));
  const rows = Math.max(...scene.panels.map(({ gridPos }) => gridPos.y + gridPos.h));
  root.style.width = `${WIDTH}px`;
  flushSync(() =>
    createRoot(root).render(
      <ThemeContext.Provider value={theme}>
        <GlobalStyles />
        <PortalContainer />
        <Heading scene={scene} />
        <div style={{ position: 'relative', height: rows * ROW }}>
          {scene.panels.map((panel, index) => (
            <Placed key={panel.title} scene={scene} panel={panel} data={data[index]} />
          ))}
        </div>
      </ThemeContext.Provider>
    )
  );
}
