ALTER TABLE tenants ADD COLUMN max_gpus INTEGER DEFAULT -1 NOT NULL;
ALTER TABLE tenants ADD COLUMN max_priority INTEGER DEFAULT 0 NOT NULL;
ALTER TABLE tenants ADD COLUMN max_lease_seconds BIGINT DEFAULT 0 NOT NULL;
-- Rises each time that any tenant is given a GPU, so the lowest has waited longest for its turn.
ALTER TABLE tenants ADD COLUMN last_turn BIGINT DEFAULT 0 NOT NULL;

ALTER TABLE nodes ADD COLUMN labels VARCHAR(4096) DEFAULT '' NOT NULL;
-- Why it is cordoned; empty if it is healthy.
ALTER TABLE gpus ADD COLUMN problem VARCHAR(512) DEFAULT '' NOT NULL;

ALTER TABLE leases ADD COLUMN user_name VARCHAR(256) DEFAULT 'admin' NOT NULL;
ALTER TABLE leases ADD COLUMN token_id VARCHAR(32) DEFAULT 'configured' NOT NULL;
ALTER TABLE leases ADD COLUMN wanted_model VARCHAR(512) DEFAULT '' NOT NULL;
ALTER TABLE leases ADD COLUMN wanted_labels VARCHAR(4096) DEFAULT '' NOT NULL;
ALTER TABLE leases ADD COLUMN spread BOOLEAN DEFAULT FALSE NOT NULL;
ALTER TABLE leases ADD COLUMN priority INTEGER DEFAULT 0 NOT NULL;
ALTER TABLE leases ADD COLUMN max_seconds BIGINT DEFAULT 0 NOT NULL;
-- When its time is up. That is put off, when it resumes, by as long as it was suspended.
ALTER TABLE leases ADD COLUMN ends_at TIMESTAMP WITH TIME ZONE;
ALTER TABLE leases ADD COLUMN suspended_at TIMESTAMP WITH TIME ZONE;
-- From when it is told to give way until it has a GPU again.
ALTER TABLE leases ADD COLUMN preempted BOOLEAN DEFAULT FALSE NOT NULL;
ALTER TABLE leases ADD COLUMN cancel_reason VARCHAR(512) DEFAULT '' NOT NULL;

-- Requests for leases that wait for a GPU.
CREATE TABLE waiters (
  id VARCHAR(32) PRIMARY KEY,
  tenant_id VARCHAR(64) NOT NULL REFERENCES tenants (id),
  name VARCHAR(512) NOT NULL,
  user_name VARCHAR(256) NOT NULL,
  wanted_model VARCHAR(512) NOT NULL,
  wanted_labels VARCHAR(4096) NOT NULL,
  spread BOOLEAN NOT NULL,
  priority INTEGER NOT NULL,
  max_seconds BIGINT NOT NULL,
  gpus INTEGER NOT NULL,
  since TIMESTAMP WITH TIME ZONE NOT NULL,
  -- If it has not asked again by then, it is passed over until it does.
  expected_until TIMESTAMP WITH TIME ZONE NOT NULL,
  cancel_reason VARCHAR(512) DEFAULT '' NOT NULL,
  CONSTRAINT one_waiter_for_each_name UNIQUE (tenant_id, name)
);
