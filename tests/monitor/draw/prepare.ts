// Applies a panel's transformations and field settings, by Grafana's own code. Its application
// registers these at its start, and its packages do not.
import {
  applyFieldOverrides,
  cacheFieldDisplayNames,
  type DataFrame,
  FieldConfigOptionsRegistry,
  FieldType,
  getFieldDisplayValuesProxy,
  type GrafanaTheme2,
  identityOverrideProcessor,
  type InterpolateFunction,
  standardTransformers,
  standardTransformersRegistry,
  transformDataFrame,
  type TransformerRegistryItem,
} from '@grafana/data';
import { lastValueFrom } from 'rxjs';

import { frames } from './frames';
import type { Panel, Period } from './scene';

// The list has some of them twice, under an old name.
standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(standardTransformers))].map(
    (each) =>
      ({ id: each.id, name: each.name, transformation: async () => each }) as TransformerRegistryItem
  )
);

function registry({ fieldConfig: { defaults, overrides } }: Panel): FieldConfigOptionsRegistry {
  const { custom = {}, ...standard } = defaults;
  const ids = new Set([
    ...Object.keys(standard),
    ...Object.keys(custom).map((name) => `custom.${name}`),
    ...overrides.flatMap((rule) => rule.properties.map(({ id }) => id)),
  ]);
  return new FieldConfigOptionsRegistry(() =>
    [...ids].map((id) => ({
      id,
      name: id,
      path: id.replace(/^custom\./, ''),
      isCustom: id.startsWith('custom.'),
      process: identityOverrideProcessor,
      shouldApply: (field) => field.type !== FieldType.time,
      editor: () => null,
      override: () => null,
    }))
  );
}

/** Fills in the variables that the dashboards' links use, and fails on any other. */
function interpolator(period: Period): InterpolateFunction {
  return (text, scoped) =>
    text.replace(/\$\{(.*?)\}/g, (whole, variable: string) => {
      const context = scoped?.__dataContext?.value;
      const [, source, name] = /^(__data\.fields|__field\.labels)\.(\w+):percentencode$/.exec(variable) ?? [];
      if (variable === '__url_time_range') {
        return `from=${period.start * 1000}&to=${period.end * 1000}`;
      } else if (variable === 'datasource:queryparam') {
        return 'var-datasource=zheap-prometheus';
      } else if (context && source === '__field.labels') {
        return encodeURIComponent(context.field.labels?.[name] ?? '');
      } else if (context && source) {
        const row = getFieldDisplayValuesProxy({ frame: context.frame, rowIndex: context.rowIndex ?? 0 });
        return encodeURIComponent(row[name]?.text ?? '');
      }
      throw new Error(`cannot fill in ${whole}`);
    });
}

export async function prepare(panel: Panel, period: Period, theme: GrafanaTheme2): Promise<DataFrame[]> {
  const transformed = transformDataFrame(panel.transformations ?? [], frames(panel.targets, period));
  const data = applyFieldOverrides({
    data: await lastValueFrom(transformed),
    fieldConfig: panel.fieldConfig,
    fieldConfigRegistry: registry(panel),
    replaceVariables: interpolator(period),
    theme,
    timeZone: 'utc',
  });
  cacheFieldDisplayNames(data);
  return data;
}
