-- Plain SQL, which both H2 and PostgreSQL take.
--
-- The live_* columns repeat another column while their row is live, and are null afterwards. A
-- unique constraint ignores nulls, so it then holds among live rows only.

CREATE TABLE tenants (
  id VARCHAR(64) PRIMARY KEY
);

INSERT INTO tenants (id) VALUES ('default');

CREATE TABLE tokens (
  hash VARCHAR(64) PRIMARY KEY,
  tenant_id VARCHAR(64) NOT NULL REFERENCES tenants (id)
);

CREATE TABLE nodes (
  id VARCHAR(255) PRIMARY KEY,
  incarnation VARCHAR(255) NOT NULL,
  state VARCHAR(16) NOT NULL,
  pid BIGINT NOT NULL,
  host VARCHAR(255) NOT NULL,
  data_port INTEGER NOT NULL,
  grpc_port INTEGER NOT NULL,
  draining BOOLEAN NOT NULL,
  heard_at TIMESTAMP WITH TIME ZONE NOT NULL
);

-- Several nodes may offer the same card, so a GPU is named by its node and its UUID.
CREATE TABLE gpus (
  node_id VARCHAR(255) NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
  uuid VARCHAR(255) NOT NULL,
  ordinal INTEGER NOT NULL,
  name VARCHAR(255) NOT NULL,
  memory_bytes BIGINT NOT NULL,
  major INTEGER NOT NULL,
  minor INTEGER NOT NULL,
  multiprocessors INTEGER NOT NULL,
  simulated BOOLEAN NOT NULL,
  cuda_version INTEGER NOT NULL,
  driver_version VARCHAR(255) NOT NULL,
  pcie_generation INTEGER NOT NULL,
  pcie_width INTEGER NOT NULL,
  PRIMARY KEY (node_id, uuid)
);

CREATE TABLE leases (
  id VARCHAR(32) PRIMARY KEY,
  tenant_id VARCHAR(64) NOT NULL REFERENCES tenants (id),
  name VARCHAR(512) NOT NULL,
  live_name VARCHAR(512),
  state VARCHAR(16) NOT NULL,
  node_id VARCHAR(255) NOT NULL,
  gpu_uuid VARCHAR(255) NOT NULL,
  live_gpu_uuid VARCHAR(255),
  gpu_name VARCHAR(255) NOT NULL,
  driver_branch VARCHAR(255) NOT NULL,
  -- Until then its programs are being moved off its GPU.
  leaving_until TIMESTAMP WITH TIME ZONE,
  -- Until then a program is waiting to recover, and new leases must leave it a GPU.
  waiting_until TIMESTAMP WITH TIME ZONE,
  checkpoints BIGINT DEFAULT 0 NOT NULL,
  failovers BIGINT DEFAULT 0 NOT NULL,
  replay_differences BIGINT DEFAULT 0 NOT NULL,
  created_at TIMESTAMP WITH TIME ZONE NOT NULL,
  ended_at TIMESTAMP WITH TIME ZONE,
  CONSTRAINT one_lease_for_each_gpu UNIQUE (node_id, live_gpu_uuid),
  CONSTRAINT one_lease_for_each_name UNIQUE (tenant_id, live_name),
  CONSTRAINT a_live_lease_holds_its_gpu_and_name CHECK (
    (state = 'ENDED' AND live_gpu_uuid IS NULL AND live_name IS NULL)
    OR (state = 'SUSPENDED' AND live_gpu_uuid IS NULL AND live_name IS NOT DISTINCT FROM name)
    OR (state = 'ACTIVE'
      AND live_gpu_uuid IS NOT DISTINCT FROM gpu_uuid
      AND live_name IS NOT DISTINCT FROM name))
);

CREATE INDEX leases_by_state ON leases (state);

CREATE TABLE clients (
  id VARCHAR(32) PRIMARY KEY,
  lease_id VARCHAR(32) NOT NULL REFERENCES leases (id) ON DELETE CASCADE,
  part INTEGER NOT NULL,
  live_part INTEGER,
  state VARCHAR(16) NOT NULL,
  epoch BIGINT NOT NULL,
  ticket_hash VARCHAR(64) NOT NULL UNIQUE,
  node_id VARCHAR(255) NOT NULL,
  node_incarnation VARCHAR(255) NOT NULL,
  admission BIGINT,
  worker_pid BIGINT,
  pid BIGINT NOT NULL,
  host VARCHAR(512) NOT NULL,
  program VARCHAR(512) NOT NULL,
  -- True from its start until its journal has been deleted.
  journaled BOOLEAN NOT NULL,
  strict_replay BOOLEAN NOT NULL,
  unprotected_reason VARCHAR(512) NOT NULL,
  restoring BOOLEAN DEFAULT FALSE NOT NULL,
  asked_to_leave BOOLEAN DEFAULT FALSE NOT NULL,
  -- How much of its workers' counts has been added to its lease's.
  counted_epoch BIGINT DEFAULT 0 NOT NULL,
  counted_checkpoints BIGINT DEFAULT 0 NOT NULL,
  counted_differences BIGINT DEFAULT 0 NOT NULL,
  placed_at TIMESTAMP WITH TIME ZONE NOT NULL,
  relayed_at TIMESTAMP WITH TIME ZONE,
  detached_at TIMESTAMP WITH TIME ZONE,
  resumable_until TIMESTAMP WITH TIME ZONE,
  CONSTRAINT one_client_for_each_part UNIQUE (lease_id, live_part),
  CONSTRAINT a_live_client_holds_its_part CHECK (
    (state = 'ENDED' AND live_part IS NULL)
    OR (state <> 'ENDED' AND live_part IS NOT DISTINCT FROM part))
);

CREATE INDEX clients_by_state ON clients (state, node_id);
CREATE INDEX clients_by_journal ON clients (journaled, state);
