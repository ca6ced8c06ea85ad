/* Who may use the console: named tokens, and the sessions of those who have signed in with one.
 * Only their hashes are kept, and no message quotes one. */
#pragma once

#include "common/source.h"

struct holder {
    const char *name;
    bool may_operate;
};

struct tokens;

struct tokens *tokens_create(void);
void tokens_destroy(struct tokens *tokens);

/* Replaces the tokens with a file's: lines of NAME view|operate TOKEN, or just one token, which may
 * operate. After a failure the old ones stay. A session lasts only as long as its token. */
bool tokens_read(struct tokens *tokens, const struct source *source, struct error *error);
/* Adds a random token that may operate, and gives it for the caller to free. */
char *tokens_invent(struct tokens *tokens, const char *name);

/* Takes the same time whichever token matches, and however nearly. NULL when none does. A holder
 * lasts until the tokens change. */
const struct holder *tokens_find(const struct tokens *tokens, const char *token);

enum {
    SESSION_LIFETIME_S = 7 * 24 * 3600
};

/* Gives a new session's secret, for the caller to free; NULL when the token is not valid. */
char *tokens_open_session(struct tokens *tokens, const char *token, int64_t now_s);
const struct holder *tokens_find_session(const struct tokens *tokens, const char *secret,
                                         int64_t now_s);
void tokens_close_session(struct tokens *tokens, const char *secret);
