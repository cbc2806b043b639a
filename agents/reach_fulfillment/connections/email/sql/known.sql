SELECT mark FROM shop.known_mails WHERE mark = ANY($1::bytea[]);
