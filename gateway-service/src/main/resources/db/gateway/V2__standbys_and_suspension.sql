-- An operator's drain outlives the node's process. The mark that a stopping node sets does not.
ALTER TABLE nodes ADD COLUMN retiring BOOLEAN DEFAULT FALSE NOT NULL;
UPDATE nodes SET draining = FALSE WHERE state <> 'READY';

ALTER TABLE leases ADD COLUMN wants_standby BOOLEAN DEFAULT FALSE NOT NULL;
-- How often it has been asked to suspend since it was last placed, and when it may be asked again.
ALTER TABLE leases ADD COLUMN suspend_attempts INTEGER DEFAULT 0 NOT NULL;
ALTER TABLE leases ADD COLUMN suspend_after TIMESTAMP WITH TIME ZONE;

-- Clients from before this version do not know how to be suspended.
ALTER TABLE clients ADD COLUMN suspendable BOOLEAN DEFAULT FALSE NOT NULL;
ALTER TABLE clients ADD COLUMN idle BOOLEAN DEFAULT FALSE NOT NULL;
ALTER TABLE clients ADD COLUMN suspended BOOLEAN DEFAULT FALSE NOT NULL;
-- Names its presence connection, from when that opens until the client closes it or is placed.
ALTER TABLE clients ADD COLUMN presence VARCHAR(32);
-- How many of its standbys in a row have failed, and when it may have another.
ALTER TABLE clients ADD COLUMN standby_failures INTEGER DEFAULT 0 NOT NULL;
ALTER TABLE clients ADD COLUMN standby_after TIMESTAMP WITH TIME ZONE;

-- Every GPU that a lease holds: its own, and the spare one for its standbys.
CREATE TABLE holds (
  node_id VARCHAR(255) NOT NULL,
  gpu_uuid VARCHAR(255) NOT NULL,
  lease_id VARCHAR(32) NOT NULL REFERENCES leases (id) ON DELETE CASCADE,
  spare BOOLEAN NOT NULL,
  PRIMARY KEY (node_id, gpu_uuid),
  CONSTRAINT one_gpu_of_each_kind UNIQUE (lease_id, spare)
);

INSERT INTO holds (node_id, gpu_uuid, lease_id, spare)
SELECT node_id, gpu_uuid, id, FALSE FROM leases WHERE state = 'ACTIVE';

CREATE TABLE standbys (
  id VARCHAR(32) PRIMARY KEY,
  client_id VARCHAR(32) NOT NULL UNIQUE REFERENCES clients (id) ON DELETE CASCADE,
  lease_id VARCHAR(32) NOT NULL,
  epoch BIGINT NOT NULL,
  node_id VARCHAR(255) NOT NULL,
  node_incarnation VARCHAR(255) NOT NULL,
  gpu_uuid VARCHAR(255) NOT NULL,
  moving BOOLEAN NOT NULL,
  admission BIGINT DEFAULT 0 NOT NULL,
  worker_pid BIGINT DEFAULT 0 NOT NULL,
  is_following BOOLEAN DEFAULT FALSE NOT NULL,
  created_at TIMESTAMP WITH TIME ZONE NOT NULL
);
