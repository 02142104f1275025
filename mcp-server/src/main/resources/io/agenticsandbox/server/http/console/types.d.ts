// What the console reads of the REST API's results. rest.json has them whole.

export interface Server {
  version: string;
  tenant: string;
}

export interface Sandbox {
  id: string;
  name?: string;
  state: "creating" | "running" | "stopped" | "suspended" | "failed";
  error?: string;
  runtime: string;
  isolation: string;
  created_at: string;
  parent?: string;
  namespace?: string;
  image: string;
  vcpu: number;
  memory_bytes: number;
  disk_bytes: number;
  labels: Record<string, string>;
  allowed_hosts: string[];
  capabilities: string[];
  ports: Record<string, string>;
  volumes: { name: string; path: string; mode: string }[];
  timeout?: number;
  idle_timeout?: number;
  durable: boolean;
  leased_until?: string;
}

/** An event, or an entry of a log. Its type decides which of the optional fields it has. */
export interface Entry {
  id: number;
  time: string;
  type: string;
  sandbox?: string;
  operation?: string;
  input?: string;
  full_input?: string;
  call?: string;
  process?: string;
  caller?: string;
  outcome?: string;
  exit_code?: number;
  duration_ms?: number;
  stream?: string;
  text?: string;
  media_type?: string;
  data?: string;
  target?: string;
  reason?: string;
  error?: string;
}

export interface Usage {
  cpu_seconds: number;
  memory_bytes: number;
}

/** A sandbox as the operator sees it. */
export interface TenantSandbox {
  id: string;
  tenant: string;
  name?: string;
  state: string;
  memory_bytes: number;
  usage?: Usage;
}

export interface FolderEntry {
  name: string;
  type: string;
  size: number;
}

export interface FolderPage {
  entries: FolderEntry[];
  next_offset?: number;
}

/** A part of one sandbox's page. */
export interface Pane {
  element: HTMLElement;
  /** Called with the sandbox's description, at first and whenever that changes. */
  update?(sandbox: Sandbox): void;
  /** Called with each entry of its log. */
  add?(entry: Entry): void;
  /** Called when its tab is chosen. */
  show?(): void;
  /** For its tab. */
  count?(): number;
}
