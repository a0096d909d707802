-- Until now the only token was the one in the gateway's settings.
ALTER TABLE tokens ADD COLUMN id VARCHAR(32) DEFAULT 'configured' NOT NULL;
ALTER TABLE tokens ADD COLUMN user_name VARCHAR(256) DEFAULT 'admin' NOT NULL;
ALTER TABLE tokens ADD COLUMN is_admin BOOLEAN DEFAULT FALSE NOT NULL;
ALTER TABLE tokens ADD COLUMN created_at TIMESTAMP WITH TIME ZONE DEFAULT CURRENT_TIMESTAMP NOT NULL;
ALTER TABLE tokens ADD COLUMN expires_at TIMESTAMP WITH TIME ZONE;
ALTER TABLE tokens ADD COLUMN revoked BOOLEAN DEFAULT FALSE NOT NULL;
ALTER TABLE tokens ADD CONSTRAINT one_token_for_each_id UNIQUE (id);
UPDATE tokens SET is_admin = TRUE;

CREATE TABLE audit (
  id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  happened_at TIMESTAMP WITH TIME ZONE NOT NULL,
  tenant_id VARCHAR(64) NOT NULL,
  user_name VARCHAR(256) NOT NULL,
  token_id VARCHAR(32) NOT NULL,
  action VARCHAR(32) NOT NULL,
  subject VARCHAR(1024) NOT NULL,
  outcome VARCHAR(1024) NOT NULL
);

CREATE INDEX audit_by_tenant ON audit (tenant_id, id);
CREATE INDEX audit_by_time ON audit (happened_at);
