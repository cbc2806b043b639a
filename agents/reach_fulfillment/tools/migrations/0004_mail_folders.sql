-- How far each IMAP folder has been read. Its flags cannot say: people read mail there too.
CREATE TABLE shop.mail_folders (
    name text PRIMARY KEY,
    validity bigint NOT NULL, -- UIDVALIDITY, under which alone the UIDs below mean anything
    read_up_to bigint NOT NULL DEFAULT 0,
    old_up_to bigint NOT NULL, -- these were there before the first connection
    since timestamptz NOT NULL DEFAULT date_trunc('second', now())
);

-- A digest of each mail that was dealt with. It outlasts the folder's UIDs and the mail's task.
CREATE TABLE shop.known_mails (mark bytea PRIMARY KEY);
