/* The files that are built into the console: its page, and the description of its API. */
#pragma once

struct asset {
    const char *path; /* as it is served */
    const char *etag;
    const char *text;
};

/* Ends with a NULL path. */
extern const struct asset ASSETS[];

/* NULL when there is none. */
const struct asset *asset_find(const char *path);
const char *asset_type(const struct asset *asset);
