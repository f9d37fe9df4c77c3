-- Devices have no right to the tables. They call the SECURITY DEFINER functions, each in a
-- transaction of one statement, so a device that loses its connection holds no lock.

CREATE TABLE fleet (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    mark uuid NOT NULL DEFAULT gen_random_uuid()  -- new with every push
);
-- Every mark that there has been, and the token of every change that has been applied.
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

-- The parts of the functions that devices call. By themselves they have the caller's rights.

CREATE FUNCTION require_continuity(membership jsonb) RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF membership ->> 'fleet' IS NULL THEN
        RETURN;
    ELSIF NOT EXISTS (SELECT FROM fleet WHERE id::text = membership ->> 'fleet') THEN
        RAISE 'it holds another fleet than the one that this device joined' USING ERRCODE = 'RD001';
    ELSIF membership ->> 'mark' IS NOT NULL
        AND NOT EXISTS (SELECT FROM tokens WHERE token = (membership ->> 'mark')::uuid)
    THEN
        RAISE 'it lacks changes that it once had, as if restored from a backup'
            USING ERRCODE = 'RD001';
    END IF;
END $$;

CREATE FUNCTION current_id(person text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce((SELECT merged_into FROM people WHERE id = person), person)
$$;

CREATE FUNCTION announce(person text) RETURNS void LANGUAGE sql AS $$
    UPDATE people SET revision = nextval('revisions') WHERE id = person
$$;

-- Whoever has a name keeps it. The next to ask for it gets a number after it.
CREATE FUNCTION give_name(person text, change jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    free_name text = change ->> 'name';
    free_key text = change ->> 'name_key';
    number integer = 1;
BEGIN
    WHILE EXISTS (SELECT FROM people WHERE name_key = free_key AND id <> person) LOOP
        number = number + 1;
        free_name = format('%s (%s)', change ->> 'stem', number);
        free_key = format('%s (%s)', change ->> 'stem_key', number);
    END LOOP;
    UPDATE people SET name = free_name, name_key = free_key WHERE id = person;
END $$;

-- Leave only a person's id. Their earlier ids, too, now lead to `heir`, or to nobody.
CREATE FUNCTION retire(person text, heir text) RETURNS void LANGUAGE sql AS $$
    DELETE FROM photos WHERE photos.person = retire.person;
    INSERT INTO people (id) VALUES (person) ON CONFLICT DO NOTHING;
    UPDATE people SET name = NULL, name_key = NULL, attributes = NULL, edits = NULL,
        merged_into = heir, revision = nextval('revisions')
    WHERE id = person OR merged_into = person;
$$;

CREATE FUNCTION forget(who text) RETURNS void LANGUAGE sql AS $$
    WITH copies AS (
        DELETE FROM photos WHERE impostor
            AND digest IN (SELECT digest FROM photos WHERE person = who AND NOT impostor)
        RETURNING person
    )
    UPDATE people SET revision = nextval('revisions') WHERE id IN (SELECT person FROM copies);
    DELETE FROM visits WHERE person = who;
    SELECT retire(who, NULL);
$$;

CREATE FUNCTION merge_people(source text, target text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM people WHERE id IN (source, target) AND forgotten) THEN
        PERFORM forget(source), forget(target);  -- they are one person
    ELSIF source <> target AND EXISTS (SELECT FROM people WHERE id = target) THEN
        -- A photo that either has as their own is no impostor's.
        INSERT INTO photos
        SELECT target, digest, impostor, added, geometry, jpeg FROM photos WHERE person = source
        ON CONFLICT (person, digest) DO UPDATE
            SET impostor = excluded.impostor, added = excluded.added WHERE photos.impostor;
        UPDATE visits SET person = target WHERE person = source;
        PERFORM retire(source, target);
    END IF;
END $$;

CREATE FUNCTION apply(change jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    named text = change ->> 'person';
    who text = current_id(named);
    photo jsonb = nullif(change -> 'photo', 'null');
BEGIN
    CASE change ->> 'kind'
    WHEN 'Enrolled' THEN
        INSERT INTO people (id, name, attributes, edits)
        VALUES (named, '', change -> 'attributes', (change -> 'edits')::bigint)
        ON CONFLICT (id) DO UPDATE SET attributes = excluded.attributes, edits = excluded.edits
            WHERE people.edits < excluded.edits;
        IF FOUND THEN PERFORM give_name(named, change); END IF;
    WHEN 'Renamed' THEN
        UPDATE people SET edits = edits + 1 WHERE id = named AND name IS NOT NULL;
        IF FOUND THEN PERFORM give_name(named, change); END IF;
    WHEN 'Edited' THEN
        UPDATE people SET edits = edits + 1,
            attributes = attributes || (change - '{kind,person,token}'::text[])
        WHERE id = named AND name IS NOT NULL;
    WHEN 'PhotoAdded' THEN
        INSERT INTO photos
        SELECT id, photo ->> 'digest', (photo -> 'impostor')::boolean,
            (change -> 'added')::float8, photo -> 'geometry', decode(photo ->> 'jpeg', 'base64')
        FROM people WHERE id = who AND NOT forgotten AND photo IS NOT NULL
        ON CONFLICT (person, digest) DO UPDATE
            SET impostor = excluded.impostor, added = excluded.added;
    WHEN 'PhotoRemoved' THEN
        DELETE FROM photos WHERE person = who AND digest = change ->> 'digest';
    WHEN 'Merged' THEN
        PERFORM merge_people(who, current_id(change ->> 'into'));
    WHEN 'Forgotten' THEN
        PERFORM forget(who);
    END CASE;
END $$;

CREATE FUNCTION may_push(role name) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN has_function_privilege(role, 'recognd.push(jsonb, jsonb)', 'EXECUTE');
END $$;

-- What devices call.

-- Apply changes in order, each once, and return the new mark.
CREATE FUNCTION push(membership jsonb, changes jsonb) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    change jsonb;
    new_mark uuid = gen_random_uuid();
BEGIN
    -- One push at a time, so that revisions become visible in their order. Readers do not wait.
    LOCK TABLE fleet IN EXCLUSIVE MODE;
    PERFORM require_continuity(membership);
    FOR change IN SELECT jsonb_array_elements(changes) LOOP
        INSERT INTO tokens VALUES ((change ->> 'token')::uuid) ON CONFLICT DO NOTHING;
        IF FOUND THEN PERFORM apply(change); END IF;
        -- Even if nothing changed: the sender has passed over news of them while this waited.
        PERFORM announce(person) FROM (
            SELECT DISTINCT person
            FROM unnest(ARRAY[change ->> 'person', change ->> 'into']) AS named,
                unnest(ARRAY[named, current_id(named)]) AS person
        ) AS concerned;
    END LOOP;
    INSERT INTO tokens VALUES (new_mark);
    UPDATE fleet SET mark = new_mark;
    NOTIFY recognd;
    RETURN new_mark;
END $$;
REVOKE EXECUTE ON FUNCTION push FROM PUBLIC;

-- Return the next people to have changed, and the `wanted` photos, all as at one moment.
CREATE FUNCTION pull(membership jsonb, most integer, wanted jsonb) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    last_changed bigint = membership #> '{position,changed}';
    last_forgotten bigint = membership #> '{position,forgotten}';
BEGIN
    PERFORM require_continuity(membership);
    RETURN (
        WITH changed AS (
            SELECT * FROM people WHERE NOT forgotten AND revision > last_changed
            ORDER BY revision LIMIT most
        ), gone AS (
            SELECT * FROM people WHERE forgotten AND revision > last_forgotten
            ORDER BY revision LIMIT most
        )
        SELECT json_build_object(
            'people', ARRAY(
                SELECT json_build_object(
                    'person', id, 'name', name, 'attributes', attributes, 'edits', edits,
                    'photos', ARRAY(
                        SELECT json_build_object(
                            'digest', digest, 'impostor', impostor, 'added', added
                        ) FROM photos WHERE person = id ORDER BY added, digest
                    )
                ) FROM changed WHERE name IS NOT NULL
            ),
            'merged', ARRAY(
                SELECT json_build_object('person', id, 'into', merged_into)
                FROM changed WHERE name IS NULL
            ),
            'forgotten', ARRAY(SELECT id::text FROM gone),
            'photos', ARRAY(
                SELECT json_build_array(person, json_build_object(
                    'digest', digest, 'impostor', impostor, 'geometry', geometry,
                    'jpeg', replace(encode(jpeg, 'base64'), E'\n', '')
                )) FROM jsonb_array_elements(wanted) AS key, LATERAL (
                    SELECT * FROM photos WHERE person = key ->> 0 AND digest = key ->> 1 LIMIT 1
                ) AS photo
            ),
            'position', json_build_object(
                'changed', (SELECT coalesce(max(revision), last_changed) FROM changed),
                'forgotten', (SELECT coalesce(max(revision), last_forgotten) FROM gone)
            ),
            'mark', (SELECT mark FROM fleet),
            'more', most IN ((SELECT count(*) FROM changed), (SELECT count(*) FROM gone))
        )
    );
END $$;

-- Note how a device is doing, and erase some expired visits, whoever uploaded them.
CREATE FUNCTION check_in(membership jsonb, device_name text, report jsonb) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    earlier devices;
    new_days integer = report -> 'days';
    last_changed bigint = coalesce(membership #> '{position,changed}', '0');
    unseen bigint = (SELECT count(*) FROM people WHERE NOT forgotten AND revision > last_changed);
BEGIN
    PERFORM require_continuity(membership);
    SELECT * INTO earlier FROM devices WHERE name = device_name AND role = session_user;
    IF FOUND THEN
        UPDATE devices SET version = report ->> 'version', last_contact = now(),
            backlog = report -> 'backlog', behind = unseen, days = new_days
        WHERE number = earlier.number;
    ELSE
        INSERT INTO devices VALUES (
            DEFAULT, device_name, session_user, report ->> 'version', now(), report -> 'backlog',
            unseen, new_days
        ) ON CONFLICT DO NOTHING;
    END IF;
    IF earlier.days <> new_days THEN
        UPDATE visits SET expires = expires + (new_days - earlier.days) * interval '24 hours'
        WHERE device = earlier.number;
    END IF;
    DELETE FROM visits WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM visits WHERE expires <= now()
        ORDER BY expires LIMIT 10000 FOR UPDATE SKIP LOCKED
    ));
    RETURN (
        SELECT json_build_object('fleet', id, 'mark', mark, 'read_only', NOT may_push(session_user))
        FROM fleet
    );
END $$;

-- Store visits, or correct them. A role can write only under the devices that it checked in.
CREATE FUNCTION upload(membership jsonb, device_name text, unsent jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    sender devices;
BEGIN
    LOCK TABLE fleet IN ROW SHARE MODE;  -- or a visit could slip past its person's forgetting
    PERFORM require_continuity(membership);
    SELECT * INTO STRICT sender FROM devices WHERE name = device_name AND role = session_user;
    WITH sent AS (
        SELECT DISTINCT ON (visit ->> 'visit') visit ->> 'visit' AS id, visit AS fields, age,
            current_id(owner) AS person,
            (SELECT forgotten FROM people WHERE people.id = owner) AS is_forgotten
        FROM jsonb_to_recordset(unsent) AS (visit jsonb, owner text, age float8)
    ), erased AS (
        DELETE FROM visits
        WHERE device = sender.number AND visit IN (SELECT id FROM sent WHERE is_forgotten)
    )
    INSERT INTO visits (device, visit, person, start, expires, fields)
    SELECT sender.number, id, person, (fields -> 'start')::float8,
        now() + sender.days * interval '24 hours' - age * interval '1 second',
        fields - '{name,person,external_id,groups,pictured}'::text[]
    FROM sent WHERE is_forgotten IS NOT TRUE
    ON CONFLICT (device, visit) DO UPDATE
        SET person = excluded.person, start = excluded.start, fields = excluded.fields;
END $$;

-- Return visits, each with its place in the order, and its person as they are now.
CREATE FUNCTION history(query jsonb) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    backwards boolean = query -> 'newest_first';
    page json;
BEGIN
    -- Planned afresh for each call, so that the conditions which are not in use fall away.
    EXECUTE format($query$
        SELECT coalesce(json_agg(json_build_array(
            page.number,
            fields || jsonb_build_object('device', devices.name, 'name', people.name, 'person', who)
                || (coalesce(attributes, '{}') - 'valid_until')
        ) ORDER BY start %1$s, page.number %1$s), '[]')
        FROM (
            SELECT *, CASE WHEN fields ->> 'verdict' = 'known' THEN person END AS who FROM visits
            WHERE expires > now()
                AND ($1 ->> 'since' IS NULL OR start >= ($1 ->> 'since')::float8)
                AND ($1 ->> 'until' IS NULL OR start < ($1 ->> 'until')::float8)
                AND ($1 ->> 'person' IS NULL
                    OR person = $1 ->> 'person' AND fields ->> 'verdict' = 'known')
                AND ($1 ->> 'visitor' IS NULL OR fields ->> 'visitor' = $1 ->> 'visitor')
                AND ($1 ->> 'camera' IS NULL OR fields ->> 'camera' = $1 ->> 'camera')
                AND ($1 ->> 'device' IS NULL OR device = ANY ($2))
                AND ($1 ->> 'after' IS NULL OR (start, number) %2$s
                    (($1 #>> '{after,0}')::float8, ($1 #>> '{after,1}')::bigint))
            ORDER BY start %1$s, number %1$s LIMIT ($1 ->> 'limit')::integer
        ) AS page
        JOIN devices ON devices.number = device
        LEFT JOIN people ON id = who
    $query$, CASE WHEN backwards THEN 'DESC' END, CASE WHEN backwards THEN '<' ELSE '>' END)
    INTO page USING query, ARRAY(SELECT number FROM devices WHERE name = query ->> 'device');
    RETURN page;
END $$;

CREATE FUNCTION list_devices() RETURNS json
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
    SELECT coalesce(json_agg(json_build_object(
        'device', name, 'role', role, 'version', version, 'backlog', backlog, 'behind', behind,
        'last_contact', round(extract(epoch FROM last_contact), 3),
        'silent_for', round(extract(epoch FROM now() - last_contact), 3),
        'access', CASE
            WHEN rolcanlogin IS NOT TRUE THEN 'revoked'
            WHEN may_push(role) THEN 'read-write'
            ELSE 'read-only'
        END
    ) ORDER BY name, role), '[]')
    FROM devices LEFT JOIN pg_roles ON rolname = role
$$;
