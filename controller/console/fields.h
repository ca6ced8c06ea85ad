/* Reading a request's parameters and JSON body. Whatever gives false or NULL for a mistake has
 * replied with an error that names the field. */
#pragma once

#include <stdint.h>

#include "console/call.h"

/* The query is UTF-8, and has only `keys`, which have spaces between them. One that ends in '*' may
 * be repeated. */
bool query_check(struct call *call, const char *keys);
/* NULL when it is absent or empty. */
const char *query_text(const struct call *call, const char *key);
/* Every value, NULL-terminated. */
char **query_texts(const struct call *call, const char *key);

/* Each leaves `*value` as it is when the parameter is absent. `choices` is NULL-terminated. */
bool query_flag(struct call *call, const char *key, bool *value);
bool query_choice(struct call *call, const char *key, const char *const *choices, int *value);

/* As call_fail, for code that words its errors for the command line: an option becomes the
 * parameter of its name. The field is the first of those among `suspects` (NULL-terminated), or
 * else `field`. */
bool query_fail(struct call *call, const char *field, const char *const *suspects,
                const struct error *error);

/* The part of a list that was asked for. */
struct paging {
    size_t offset, limit;
    size_t total; /* of the items so far */
};

enum list_size {
    LIST_LONG, /* of cheap items */
    LIST_SHORT
};

bool paging_read(struct call *call, enum list_size size, struct paging *paging);
/* Counts one more item, and says whether it is on the page. */
bool paging_takes(struct paging *paging);
/* An object with "total" and "next". */
json_t *paging_describe(const struct paging *paging);
/* Counts the items of the object's list `key`, and leaves it those that are on the page. */
void paging_cut(struct paging *paging, json_t *object, const char *key);
/* Replies with `object`, which it takes, and what paging_describe gives. */
bool paging_reply(struct call *call, const struct paging *paging, json_t *object);

enum member_kind {
    MEMBER_FLAG,
    MEMBER_COUNT, /* from 1 */
    MEMBER_TEXT,
    MEMBER_TEXTS,
    MEMBER_LABELS,
    MEMBER_OBJECT
};

/* A table ends with {0}. */
struct member {
    const char *key;
    enum member_kind kind;
    bool required;
};

/* `object` has these members and no others. `prefix` goes before a field's name. */
bool members_check(struct call *call, json_t *object, const char *prefix,
                   const struct member *members);
/* The body, which is such an object. Gives a new reference. */
json_t *body_read(struct call *call, const struct member *members);
