-- The processes of one lease may each have come with another token.
ALTER TABLE clients ADD COLUMN token_id VARCHAR(32) DEFAULT 'configured' NOT NULL;
UPDATE clients SET token_id = (SELECT token_id FROM leases WHERE leases.id = clients.lease_id);
ALTER TABLE leases DROP COLUMN token_id;
