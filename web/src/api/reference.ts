// The catalogue's entries.

/** With no system, it is an event of the trace. */
export interface EntryName {
  name: string;
  system: string | null;
}

export interface Hit extends EntryName {
  /** `null` for an undocumented event. */
  summary: string | null;
  field: string | null;
}

export interface Hits {
  total: number;
  hits: Hit[];
}

export interface EntryField {
  name: string;
  meaning: string | null;
  declared: string | null;
  unit: string | null;
  only: string | null;
  values: { value: string; name: string; meaning: string | null }[];
}

export interface Entry {
  name: string;
  summary: string;
  when: string | null;
  note: string | null;
  only: string | null;
  source: string | null;
  fields: EntryField[];
}
