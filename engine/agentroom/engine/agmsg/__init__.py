"""The link to a team on agmsg, whose members write to each other through its own SQLite file."""
