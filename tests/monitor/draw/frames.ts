// Turns Prometheus's answers into data frames, in the shapes that Grafana's data source gives.
import { createDataFrame, type DataFrame, FieldType, renderLegendFormat } from '@grafana/data';

import type { Period, Sample, Series, Target } from './scene';

function number([, text]: Sample): number {
  return Number(text.replace('Inf', 'Infinity'));
}

function line(target: Target, series: Series, period: Period): DataFrame {
  const samples = series.values ?? [series.value!];
  const legend = target.legendFormat && renderLegendFormat(target.legendFormat, series.metric);
  return createDataFrame({
    refId: target.refId,
    fields: [
      {
        name: 'Time',
        type: FieldType.time,
        // A step without a sample becomes a gap.
        config: { interval: period.step * 1000 },
        values: samples.map(([seconds]) => seconds * 1000),
      },
      {
        name: 'Value',
        type: FieldType.number,
        labels: series.metric,
        config: { displayNameFromDS: legend },
        values: samples.map(number),
      },
    ],
  });
}

function table({ refId, answer }: Target, isAlone: boolean): DataFrame {
  const labels = new Set(answer.flatMap((series) => Object.keys(series.metric).sort()));
  return createDataFrame({
    refId,
    fields: [
      { name: 'Time', type: FieldType.time, values: answer.map(({ value }) => value![0] * 1000) },
      ...[...labels].map((name) => ({
        name,
        type: FieldType.string,
        values: answer.map(({ metric }) => metric[name] ?? ''),
      })),
      {
        name: isAlone ? 'Value' : `Value #${refId}`,
        type: FieldType.number,
        values: answer.map(({ value }) => number(value!)),
      },
    ],
  });
}

export function frames(targets: Target[], period: Period): DataFrame[] {
  return targets.flatMap((target) =>
    target.format === 'table'
      ? [table(target, targets.length === 1)]
      : target.answer.map((series) => line(target, series, period))
  );
}
