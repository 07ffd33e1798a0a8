// The three kinds of panel, from the components that Grafana's own are made of.
import {
  applyNullInsertThreshold,
  type DataFrame,
  dateTime,
  getFieldDisplayValues,
  type ReduceDataOptions,
} from '@grafana/data';
import type { VizLegendOptions, VizTextDisplayOptions } from '@grafana/schema';
import {
  BigValue,
  type BigValueColorMode,
  type BigValueGraphMode,
  type BigValueJustifyMode,
  type BigValueTextMode,
  type TableSortByFieldState,
  TimeSeries,
  type UPlotConfigBuilder,
  useTheme2,
} from '@grafana/ui';
import { TableNG } from '@grafana/ui/unstable';
import { type ReactElement, type ReactNode, useLayoutEffect, useState } from 'react';
import { createPortal } from 'react-dom';

import type { BoardScene, Panel } from './scene';

export interface Props {
  scene: BoardScene;
  panel: Panel;
  data: DataFrame[];
  width: number;
  height: number;
}

interface StatOptions {
  reduceOptions: ReduceDataOptions;
  colorMode: BigValueColorMode;
  graphMode: BigValueGraphMode;
  justifyMode: BigValueJustifyMode;
  textMode: BigValueTextMode;
  text: VizTextDisplayOptions;
  wideLayout: boolean;
}

function Stat({ panel, data, width, height }: Props): ReactElement {
  const theme = useTheme2();
  const { reduceOptions, colorMode, graphMode, justifyMode, textMode, text, wideLayout } = panel.options as StatOptions;
  const { fieldConfig } = panel;
  const values = getFieldDisplayValues({ data, fieldConfig, reduceOptions, theme, replaceVariables: String });
  if (values.length !== 1) {
    throw new Error(`${panel.title} has ${values.length} values`);
  }
  const look = { colorMode, graphMode, justifyMode, textMode, text, theme, width, height };
  return <BigValue value={values[0].display} count={1} disableWideLayout={!wideLayout} {...look} />;
}

function Empty({ panel }: Props): ReactElement {
  const { colors } = useTheme2();
  return (
    <div style={{ display: 'grid', placeItems: 'center', height: '100%', color: colors.text.secondary }}>
      {panel.fieldConfig.defaults.noValue ?? 'No data'}
    </div>
  );
}

function Table(props: Props): ReactElement {
  const { panel, data, width, height } = props;
  const { sortBy } = panel.options as { sortBy: TableSortByFieldState[] };
  if (!data[0]?.length) {
    return <Empty {...props} />;
  }
  // Rows that need scrolling must be there to be read.
  return <TableNG data={data[0]} enableVirtualization={false} {...{ sortBy, width, height }} />;
}

/** Dashed lines in the plotting area, which exists only once the plot is ready. */
function Marks({ scene, plot }: { scene: BoardScene; plot: UPlotConfigBuilder }): ReactNode {
  const { visualization } = useTheme2();
  const [area, setArea] = useState<HTMLElement>();
  useLayoutEffect(() => plot.addHook('ready', ({ over }) => setArea(over)), [plot]);
  const marks = scene.annotations.flatMap(({ name, iconColor, answer }) =>
    answer
      .flatMap(({ values }) => values ?? [])
      .map(([seconds]) => {
        const left = `${(100 * (seconds - scene.start)) / (scene.end - scene.start)}%`;
        const borderLeft = `2px dashed ${visualization.getColorByName(iconColor)}`;
        const style = { position: 'absolute', height: '100%', left, borderLeft } as const;
        return <div key={name + seconds} data-mark={name} style={style} />;
      })
  );
  return area && createPortal(<div data-marks>{marks}</div>, area);
}

function Graph(props: Props): ReactElement {
  const { scene, panel, data, width, height } = props;
  if (data.length === 0) {
    return <Empty {...props} />;
  }
  const { legend } = panel.options as { legend: VizLegendOptions };
  const [from, to] = [dateTime(scene.start * 1000), dateTime(scene.end * 1000)];
  const limits = { refFieldPseudoMin: scene.start * 1000, refFieldPseudoMax: scene.end * 1000 };
  return (
    <TimeSeries
      frames={data.map((frame) => applyNullInsertThreshold({ frame, ...limits }))}
      timeRange={{ from, to, raw: { from, to } }}
      timeZone="utc"
      {...{ legend, width, height }}
    >
      {(plot) => <Marks scene={scene} plot={plot} />}
    </TimeSeries>
  );
}

export const PANELS: Record<string, (props: Props) => ReactElement> = { stat: Stat, table: Table, timeseries: Graph };
