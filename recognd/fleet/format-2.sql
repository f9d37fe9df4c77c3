DROP FUNCTION IF EXISTS require_continuity, current_id, announce, give_name, retire, forget,
    merge_people, apply, check_in, upload;

-- Each field of a person is a fact, and so is each photo. A removal is a fact with no value.
CREATE TABLE facts (
    person id REFERENCES people,
    key text COLLATE "C" CHECK (key ~ '^[0-9a-z_:]{1,64}$'),
    value jsonb,
    lineage text[] NOT NULL,  -- a random word for each write that has been heard of
    device text,
    changed timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (person, key)
);
CREATE VIEW merges AS SELECT person::text, (value #>> '{}') COLLATE "C" AS heir FROM facts
    WHERE key = 'merged_into' AND value IS NOT NULL;
CREATE INDEX ON facts (((value #>> '{}') COLLATE "C")) WHERE key = 'merged_into';
CREATE INDEX ON facts (changed) WHERE key = 'enrolled' AND value IS NULL;

ALTER TABLE photos ADD key text COLLATE "C";
UPDATE photos SET key = 'photo:' || left(encode(sha256((person || ' ' || digest)::bytea), 'hex'), 32);

-- Devices give what they have the same lineages.
INSERT INTO facts
SELECT id, key, nullif(nullif(value, 'null'), '[]'), ARRAY(SELECT generate_series(0, edits - 1)::text)
FROM people, jsonb_each(attributes || jsonb_build_object('name', name))
UNION ALL SELECT id, 'enrolled', 'true', '{}' FROM people WHERE name IS NOT NULL
UNION ALL SELECT id, 'forgotten', 'true', '{}' FROM people WHERE forgotten
UNION ALL SELECT id, 'merged_into', to_jsonb(merged_into), '{m}' FROM people
    WHERE merged_into IS NOT NULL
UNION ALL SELECT person, key, jsonb_build_object('impostor', impostor, 'added', added),
    CASE WHEN impostor THEN '{r}' ELSE '{}' END::text[] FROM photos;

ALTER TABLE photos DROP CONSTRAINT photos_pkey, DROP impostor, DROP added, ADD PRIMARY KEY (key);
CREATE INDEX ON photos (person);
ALTER TABLE people ALTER forgotten DROP EXPRESSION;
-- A column that is dropped keeps its bytes.
UPDATE people SET name = NULL, name_key = NULL, attributes = NULL;
ALTER TABLE people ALTER forgotten SET DEFAULT false,
    DROP name, DROP name_key, DROP attributes, DROP edits, DROP merged_into;
ALTER TABLE devices ADD fingerprint text, ADD last_visit bigint NOT NULL DEFAULT 0,
    ADD cameras jsonb NOT NULL DEFAULT '[]';
ALTER TABLE visits ADD utc_offset integer;  -- seconds, at its device
