-- Devices have no right to the tables. They call the SECURITY DEFINER functions, each in a
-- transaction of one statement, so a device that loses its connection holds no lock.

-- The parts of the functions that devices call. By themselves they have the caller's rights.

CREATE OR REPLACE FUNCTION require_continuity(caller jsonb) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF caller ->> 'fleet' IS NULL THEN
        RETURN;
    ELSIF (caller -> 'format')::integer IS DISTINCT FROM stored_format() THEN
        RAISE 'it has been migrated; upgrade recognd' USING ERRCODE = 'RD002';
    ELSIF NOT EXISTS (SELECT FROM fleet WHERE id::text = caller ->> 'fleet') THEN
        RAISE 'it holds another fleet than the one that this device joined' USING ERRCODE = 'RD001';
    ELSIF caller ->> 'mark' IS NOT NULL
        AND NOT EXISTS (SELECT FROM tokens WHERE token = (caller ->> 'mark')::uuid)
    THEN
        RAISE 'it lacks changes that it once had, as if restored from a backup'
            USING ERRCODE = 'RD001';
    END IF;
END $$;

-- Return the caller's row, if it has one. Only a device that rejoins takes over another's.
CREATE OR REPLACE FUNCTION device_of(caller jsonb) RETURNS devices LANGUAGE plpgsql AS $$
DECLARE
    device devices;
BEGIN
    PERFORM require_continuity(caller);
    SELECT * INTO device FROM devices WHERE name = caller ->> 'name' AND role = session_user;
    IF device.fingerprint <> caller ->> 'fingerprint'
        AND NOT (caller ? 'joining' AND caller ->> 'fleet' IS NULL)
    THEN
        RAISE 'another device is called %, and this one may be a clone of it. Set `device` to a '
            'name of its own or, if it replaces that one, run `recognd fleet rejoin`', device.name
            USING ERRCODE = 'RD002';
    END IF;
    RETURN device;
END $$;

-- Return the ids that someone has been merged into, in any number of steps.
CREATE OR REPLACE FUNCTION heirs(who text) RETURNS SETOF text LANGUAGE sql STABLE ROWS 1 AS $$
    WITH RECURSIVE chain AS (
        SELECT heir FROM merges WHERE person = who
        UNION SELECT merges.heir FROM chain JOIN merges ON person = chain.heir
    ) SELECT heir FROM chain
$$;

CREATE OR REPLACE FUNCTION current_id(who text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(
        (SELECT id FROM heirs(who) AS id WHERE NOT EXISTS (SELECT FROM merges WHERE person = id)), who
    )
$$;

-- Return all the ids of the person who has this one.
CREATE OR REPLACE FUNCTION same_person(who text) RETURNS text[] LANGUAGE sql STABLE AS $$
    WITH RECURSIVE same (id) AS (
        SELECT current_id(who) COLLATE "C" UNION SELECT person FROM same JOIN merges ON heir = id
    ) SELECT array_agg(id) FROM same
$$;

-- Return what a visit says of its person. Whoever is no longer enrolled has no name.
-- In PL/pgSQL, which keeps its plans from one person of a page to the next.
CREATE OR REPLACE FUNCTION description(who text) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    present_id text = current_id(who);
BEGIN
    RETURN CASE WHEN bool_or(key = 'enrolled' AND value IS NULL) THEN '{"verdict": "unsure"}'
        ELSE jsonb_build_object('person', present_id)
            || coalesce(jsonb_strip_nulls(jsonb_object_agg(key, value)), '{}') END
    FROM facts WHERE person = present_id AND key IN ('name', 'external_id', 'groups', 'enrolled');
END $$;

-- Leave only a person's ids, and how those were merged.
CREATE OR REPLACE FUNCTION forget(who text, sender text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids text[] = same_person(who);
BEGIN
    INSERT INTO people (id, forgotten) SELECT unnest(ids), true ON CONFLICT (id) DO UPDATE
        SET forgotten = true, revision = nextval('revisions') WHERE NOT people.forgotten;
    DELETE FROM photos WHERE person = ANY (ids);
    DELETE FROM visits WHERE person = ANY (ids);
    DELETE FROM facts WHERE person = ANY (ids) AND key NOT IN ('merged_into', 'forgotten');
    INSERT INTO facts SELECT unnest(ids), 'forgotten', 'true', '{}', sender ON CONFLICT DO NOTHING;
END $$;

-- The one rule for conflicts: a value stands if its lineage has a write that is new here. But a
-- photo that was removed or rejected becomes the person's own only by a write that knew of that.
CREATE OR REPLACE FUNCTION apply(fact facts, photo jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    stored facts = (SELECT facts FROM facts WHERE person = fact.person AND key = fact.key);
BEGIN
    IF stored.lineage @> fact.lineage OR fact.key = 'forgotten'
        OR (fact.key LIKE 'photo:%' AND fact.value IS NOT NULL AND photo IS NULL)
        OR (fact.key <> 'merged_into' AND (SELECT forgotten FROM people WHERE id = fact.person))
    THEN
        RETURN;
    END IF;
    IF fact.value -> 'impostor' = 'false' AND NOT fact.lineage @> stored.lineage THEN
        fact.value = stored.value;
        fact.device = stored.device;
    END IF;
    fact.lineage = ARRAY(SELECT DISTINCT unnest(stored.lineage || fact.lineage) ORDER BY 1);
    INSERT INTO facts VALUES (fact.*) ON CONFLICT (person, key) DO UPDATE
        SET value = fact.value, lineage = fact.lineage, device = fact.device, changed = now();
    IF fact.value IS NULL THEN
        DELETE FROM photos WHERE person = fact.person AND key = fact.key;
    ELSIF photo IS NOT NULL THEN
        INSERT INTO photos VALUES (
            fact.person, photo ->> 'digest', photo -> 'geometry', decode(photo ->> 'jpeg', 'base64'),
            fact.key
        ) ON CONFLICT DO NOTHING;
    END IF;
END $$;

-- Note that the gallery has changed, and return the new mark.
CREATE OR REPLACE FUNCTION new_mark() RETURNS text LANGUAGE sql AS $$
    NOTIFY recognd;
    UPDATE fleet SET mark = gen_random_uuid();
    INSERT INTO tokens SELECT mark FROM fleet RETURNING token::text;
$$;

CREATE OR REPLACE FUNCTION may_push(role name) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN has_function_privilege(role, 'recognd.push(jsonb, jsonb)', 'EXECUTE');
END $$;

-- What devices call.

CREATE OR REPLACE FUNCTION push(membership jsonb, changes jsonb) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    sender text;
    sent record;
BEGIN
    -- One push at a time, so that revisions become visible in their order. Readers do not wait.
    LOCK TABLE fleet IN EXCLUSIVE MODE;
    sender = coalesce((device_of(membership)).name, session_user);
    -- Even if nothing changes: the sender has passed over news of them while this waited.
    INSERT INTO people (id) SELECT DISTINCT fact ->> 'person' FROM jsonb_array_elements(changes) fact
    ON CONFLICT (id) DO UPDATE SET revision = nextval('revisions') WHERE NOT people.forgotten;
    PERFORM apply(ROW(person, key, value, lineage, sender, now()), photo)
    FROM jsonb_to_recordset(changes) AS (person id, key text, value jsonb, lineage text[], photo jsonb);
    FOR sent IN SELECT * FROM jsonb_to_recordset(changes) AS (person text, key text)
        WHERE key IN ('merged_into', 'forgotten') ORDER BY key DESC
    LOOP
        -- Of two opposite merges, the first stands.
        UPDATE facts SET value = NULL, lineage = lineage || left(gen_random_uuid()::text, 8)
        WHERE person = sent.person AND key = 'merged_into' AND person IN (SELECT heirs(sent.person));
        IF sent.key = 'forgotten'
            OR EXISTS (SELECT FROM people WHERE id = ANY (same_person(sent.person)) AND forgotten)
        THEN
            PERFORM forget(sent.person, sender);
        END IF;
    END LOOP;
    RETURN new_mark();
END $$;
REVOKE EXECUTE ON FUNCTION push FROM PUBLIC;

-- Return the next people to have changed, and the `wanted` photos, all as at one moment.
CREATE OR REPLACE FUNCTION pull(membership jsonb, most integer, wanted jsonb) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    last_changed bigint = membership #> '{position,changed}';
    last_forgotten bigint = membership #> '{position,forgotten}';
    most_forgotten integer = 30 * most;  -- they are small, and must not wait behind old ones
BEGIN
    PERFORM require_continuity(membership);
    RETURN (
        WITH changed AS (
            SELECT * FROM people WHERE NOT forgotten AND revision > last_changed
            ORDER BY revision LIMIT most
        ), gone AS (
            SELECT * FROM people WHERE forgotten AND revision > last_forgotten
            ORDER BY revision LIMIT most_forgotten
        )
        SELECT json_build_object(
            'people', (
                SELECT coalesce(json_object_agg(id, ARRAY(
                    SELECT to_json(facts) FROM facts WHERE person = id ORDER BY value -> 'added'
                )), '{}') FROM changed
            ),
            'forgotten', ARRAY(
                SELECT to_json(facts) FROM facts WHERE person = ANY (ARRAY(SELECT id::text FROM gone))
            ),
            'photos', (
                SELECT coalesce(json_object_agg(key, json_build_object(
                    'digest', digest, 'impostor', false, 'geometry', geometry,
                    'jpeg', replace(encode(jpeg, 'base64'), E'\n', '')
                )), '{}') FROM photos WHERE key = ANY (ARRAY(SELECT jsonb_array_elements_text(wanted)))
            ),
            'position', json_build_object(
                'changed', (SELECT coalesce(max(revision), last_changed) FROM changed),
                'forgotten', (SELECT coalesce(max(revision), last_forgotten) FROM gone)
            ),
            'mark', (SELECT mark FROM fleet),
            'more', most = (SELECT count(*) FROM changed) OR most_forgotten = (SELECT count(*) FROM gone)
        )
    );
END $$;

-- Note how a device is doing, and erase some of what has expired, whoever sent it.
CREATE OR REPLACE FUNCTION check_in(caller jsonb, report jsonb) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    earlier devices = device_of(caller);
    new_days integer = report -> 'days';
    last_changed bigint = coalesce(caller #> '{position,changed}', '0');
    unseen bigint = (SELECT count(*) FROM people WHERE NOT forgotten AND revision > last_changed);
BEGIN
    IF EXISTS (SELECT FROM overdue) THEN
        LOCK TABLE fleet IN EXCLUSIVE MODE;
        PERFORM forget(person, NULL) FROM (SELECT * FROM overdue LIMIT 1000) AS removed;
        PERFORM new_mark();
    END IF;
    UPDATE devices SET version = report ->> 'version', last_contact = now(), days = new_days,
        backlog = report -> 'backlog', behind = unseen, fingerprint = caller ->> 'fingerprint',
        cameras = report -> 'cameras'
    WHERE number = earlier.number;
    IF NOT FOUND THEN
        INSERT INTO devices VALUES (
            DEFAULT, caller ->> 'name', session_user, report ->> 'version', now(),
            report -> 'backlog', unseen, new_days, caller ->> 'fingerprint', 0, report -> 'cameras'
        ) ON CONFLICT DO NOTHING;
    ELSIF earlier.days <> new_days THEN
        UPDATE visits SET expires = expires + (new_days - earlier.days) * interval '24 hours'
        WHERE device = earlier.number;
    END IF;
    DELETE FROM visits WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM visits WHERE expires <= now()
        ORDER BY expires LIMIT 10000 FOR UPDATE SKIP LOCKED
    ));
    RETURN (
        SELECT json_build_object(
            'fleet', id, 'mark', mark, 'read_only', NOT may_push(session_user),
            'last_visit', coalesce(earlier.last_visit, 0)
        ) FROM fleet
    );
END $$;
-- Those who were removed, and have been kept for undo as long as a lone device would keep them.
CREATE OR REPLACE VIEW overdue AS SELECT person FROM facts
WHERE key = 'enrolled' AND value IS NULL AND changed < now() - {undo_days} * interval '24 hours'
    AND person NOT IN (SELECT person FROM merges);

-- Store visits, or correct or erase them, and return whether all earlier ones are still here.
-- A role can write only under the devices that it checked in.
CREATE OR REPLACE FUNCTION upload(caller jsonb, upload jsonb) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    sender devices;
BEGIN
    LOCK TABLE fleet IN ROW SHARE MODE;  -- or a visit could slip past its person's forgetting
    sender = device_of(caller);
    WITH sent AS (
        SELECT DISTINCT ON (visit ->> 'visit') visit ->> 'visit' AS id, visit AS fields, age, utc_offset,
            (SELECT forgotten FROM people WHERE people.id = visit ->> 'person') AS is_forgotten
        FROM jsonb_to_recordset(upload -> 'visits') AS (visit jsonb, age float8, utc_offset integer)
    ), erased AS (
        DELETE FROM visits
        WHERE device = sender.number AND visit = ANY (ARRAY(SELECT id FROM sent WHERE is_forgotten))
    )
    INSERT INTO visits (device, visit, person, start, expires, fields, utc_offset)
    SELECT sender.number, id, fields ->> 'person', (fields -> 'start')::float8,
        now() + sender.days * interval '24 hours' - age * interval '1 second',
        fields - '{name,person,external_id,groups,pictured,correction}'::text[], utc_offset
    FROM sent WHERE is_forgotten IS NOT TRUE
    ON CONFLICT (device, visit) DO UPDATE
        SET person = excluded.person, start = excluded.start, fields = excluded.fields;
    DELETE FROM visits WHERE upload -> 'erased' <> '[]' AND device = sender.number
        AND left(encode(sha256(convert_to(visit, 'UTF8')), 'hex'), 32)
            IN (SELECT jsonb_array_elements_text(upload -> 'erased'));
    UPDATE devices SET last_visit = (upload -> 'last')::bigint
    WHERE number = sender.number AND last_visit >= (upload -> 'after')::bigint;
    RETURN FOUND;
END $$;

-- Return visits, each with its place in the order, and its person as they are now.
CREATE OR REPLACE FUNCTION history(query jsonb) RETURNS json
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
DECLARE
    backwards boolean = query -> 'newest_first';
    page json;
BEGIN
    -- Planned afresh for each call, so that the conditions which are not in use fall away.
    EXECUTE format($query$
        WITH page AS (
            SELECT *, CASE WHEN fields ->> 'verdict' = 'known' THEN person END AS named FROM visits
            WHERE expires > now()
                AND ($1 ->> 'since' IS NULL OR start >= ($1 ->> 'since')::float8)
                AND ($1 ->> 'until' IS NULL OR start < ($1 ->> 'until')::float8)
                AND ($1 ->> 'person' IS NULL OR person = ANY ($3))
                AND ($1 ->> 'visitor' IS NULL OR fields ->> 'visitor' = $1 ->> 'visitor')
                AND ($1 ->> 'camera' IS NULL OR fields ->> 'camera' = $1 ->> 'camera')
                AND ($1 ->> 'device' IS NULL OR device = ANY ($2))
                AND ($1 ->> 'after' IS NULL OR (start, number) %2$s
                    (($1 #>> '{after,0}')::float8, ($1 #>> '{after,1}')::bigint))
            ORDER BY start %1$s, number %1$s LIMIT ($1 ->> 'limit')::integer
        ), persons AS MATERIALIZED (
            SELECT named, description(named) FROM (SELECT DISTINCT named FROM page) AS ids
        )
        SELECT coalesce(json_agg(json_build_array(
            page.number,
            fields || jsonb_build_object('device', devices.name, 'name', NULL, 'person', NULL)
                || coalesce(description, '{}')
        ) ORDER BY start %1$s, page.number %1$s), '[]')
        FROM page JOIN devices ON devices.number = device LEFT JOIN persons USING (named)
    $query$, CASE WHEN backwards THEN 'DESC' END, CASE WHEN backwards THEN '<' ELSE '>' END)
    INTO page USING query, ARRAY(SELECT number FROM devices WHERE name = query ->> 'device'),
        same_person(query ->> 'person');
    RETURN page;
END $$;

-- Return each person's days, and for how many days every device's visits are kept.
CREATE OR REPLACE FUNCTION attendance(first_day date, last_day date, usual_offset integer)
RETURNS json LANGUAGE sql STABLE SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
    WITH dated AS (
        SELECT person, start, (fields -> 'duration')::float8 AS duration, shift,
            floor((start + shift) / 86400)::integer AS day
        FROM visits, coalesce(utc_offset, usual_offset) AS shift
        WHERE expires > now() AND fields ->> 'verdict' = 'known'
            AND start >= (first_day - DATE 'epoch' - 1) * 86400.0::float8
            AND start < (last_day - DATE 'epoch' + 2) * 86400.0::float8
    ), days AS (
        SELECT day, person, shift, min(start) AS first, count(*) AS visits,
            greatest(min(start), least(max(start + duration), (day + 1) * 86400.0 - shift - 1)) AS last
        FROM dated WHERE DATE 'epoch' + day BETWEEN first_day AND last_day GROUP BY day, person, shift
    ), persons AS MATERIALIZED (
        SELECT person, description(person) FROM (SELECT DISTINCT person FROM days) AS ids
    )
    SELECT json_build_array(
        coalesce(json_agg(description || jsonb_build_object(
            'day', DATE 'epoch' + day, 'first', first, 'last', round(last::numeric, 3),
            'visits', visits, 'utc_offsets', ARRAY[shift, shift]
        )), '[]'),
        (SELECT coalesce(min(devices.days), 0) FROM devices WHERE devices.days > 0)
    ) FROM days JOIN persons USING (person) WHERE description ? 'person'
$$;

CREATE OR REPLACE FUNCTION list_devices() RETURNS json
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = recognd, pg_temp AS $$
    SELECT coalesce(json_agg(json_build_object(
        'device', name, 'role', role, 'version', version, 'backlog', backlog, 'behind', behind,
        'cameras', cameras,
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
