// Grafana's own types, as they apply to a JSON file: there, an enum's member is its plain value.
import type { AnnotationQuery, Dashboard, FieldConfig, FieldConfigSource, Panel } from '@grafana/schema';
import type * as stat from '@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen';
import type * as table from '@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen';
import type * as timeseries from '@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen';

type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

// Grafana's Panel takes any options. This ties them to the panel's type.
type PanelOf<Type, Options, Custom> = Omit<Panel, 'type' | 'options' | 'fieldConfig'> & {
  type: Type;
  options: Options;
  fieldConfig: Omit<FieldConfigSource, 'defaults'> & {
    defaults: Omit<FieldConfig, 'custom'> & { custom?: Partial<Custom> };
  };
};

// The Prometheus data source's own fields of an annotation.
type Annotation = AnnotationQuery & { expr: string; step: string; titleFormat: string; textFormat: string };

export type Board = Json<
  Omit<Dashboard, 'panels' | 'annotations'> & {
    annotations: { list: Annotation[] };
    panels: Array<
      | PanelOf<'stat', stat.Options, never>
      | PanelOf<'table', table.Options, table.FieldConfig>
      | PanelOf<'timeseries', timeseries.Options, timeseries.FieldConfig>
    >;
  }
>;
