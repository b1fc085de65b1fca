/* This distribution of SQLite registers its extensions through this function. The benchmark needs none. */
int sqlite3_sqlean_init(void *database, char **error, const void *routines) { return 0; }
