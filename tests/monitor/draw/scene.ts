// What scenes.py writes for a picture, and what comes back.
import type { DataTransformerConfig, FieldConfigSource } from '@grafana/data';
import type { GridPos } from '@grafana/schema';

export type Sample = [seconds: number, value: string];

/** An element of a result of Prometheus's API. */
export interface Series {
  metric: Record<string, string>;
  value?: Sample;
  values?: Sample[];
}

export interface Target {
  refId: string;
  legendFormat?: string;
  format?: string;
  answer: Series[];
}

export interface Panel {
  title: string;
  type: string;
  description: string;
  gridPos: GridPos;
  fieldConfig: FieldConfigSource;
  options: unknown;
  transformations?: DataTransformerConfig[];
  targets: Target[];
}

/** Times are in seconds. */
export interface Period {
  start: number;
  end: number;
  step: number;
}

export interface Annotation {
  name: string;
  iconColor: string;
  answer: Series[];
}

export interface BoardScene extends Period {
  kind: 'board';
  title: string;
  variables: string[];
  panels: Panel[];
  annotations: Annotation[];
}

export interface TerminalScene {
  kind: 'terminal';
  columns: number;
  lines: string[];
}

export type Scene = BoardScene | TerminalScene;

/** A text as the browser drew it. */
export interface Drawn {
  text: string;
  colour: string;
  background: string;
  link: string | null;
}

export interface DrawnPanel {
  texts: Drawn[];
  rows: Array<Record<string, Drawn>>;
  marks: string[];
}

declare global {
  interface Window {
    draw(scene: Scene): Promise<void>;
    read(): Record<string, DrawnPanel>;
  }
}
