CREATE TABLE fleet (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    mark uuid NOT NULL DEFAULT gen_random_uuid()  -- new with every push
);
-- Every mark that there has been.
CREATE TABLE tokens (token uuid PRIMARY KEY);
INSERT INTO fleet DEFAULT VALUES;
INSERT INTO tokens SELECT mark FROM fleet;

CREATE DOMAIN id AS text COLLATE "C" CHECK (VALUE ~ '^[0-9A-Za-z_-]{1,64}$');
CREATE SEQUENCE revisions;

-- A row with no name is all that remains of someone: merged if it has merged_into, else forgotten.
CREATE TABLE people (
    id id PRIMARY KEY,
    revision bigint NOT NULL DEFAULT nextval('revisions'),
    name text,
    name_key text COLLATE "C" UNIQUE,
    attributes jsonb,
    edits bigint,
    merged_into id,  -- always someone with a name
    forgotten boolean GENERATED ALWAYS AS (name IS NULL AND merged_into IS NULL) STORED
);
CREATE UNIQUE INDEX ON people (forgotten, revision);
CREATE INDEX ON people (merged_into) WHERE merged_into IS NOT NULL;

CREATE TABLE photos (
    person id REFERENCES people,
    digest id,
    impostor boolean NOT NULL,
    added double precision NOT NULL,
    geometry jsonb NOT NULL CHECK (jsonb_array_length(geometry) = 14),
    jpeg bytea NOT NULL CHECK (length(jpeg) <= 500000),
    PRIMARY KEY (person, digest)
);
CREATE INDEX ON photos (digest) WHERE impostor;

CREATE TABLE devices (
    number integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    name text NOT NULL,
    role name NOT NULL,
    version text NOT NULL,
    last_contact timestamptz NOT NULL,
    backlog jsonb NOT NULL,
    behind bigint NOT NULL,
    days integer NOT NULL,
    UNIQUE (name, role)
);

CREATE TABLE visits (
    number bigint GENERATED ALWAYS AS IDENTITY,
    device integer REFERENCES devices ON DELETE CASCADE,
    visit text COLLATE "C",
    person id,  -- whose row it is, even if the verdict gave no name
    start double precision NOT NULL,
    expires timestamptz NOT NULL,
    fields jsonb NOT NULL,  -- the device's row, without anything about the person
    PRIMARY KEY (device, visit)
);
CREATE INDEX ON visits (start, number);
CREATE INDEX ON visits (device, start, number);
CREATE INDEX ON visits (person, start, number) WHERE person IS NOT NULL;
CREATE INDEX ON visits ((fields ->> 'visitor')) WHERE fields ->> 'visitor' IS NOT NULL;
CREATE INDEX ON visits (expires);
