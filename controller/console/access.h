/* Whether a request was meant for this console, and whose it is. Whatever gives false has replied
 * with an error. */
#pragma once

#include "console/call.h"
#include "console/tokens.h"

struct access {
    struct tokens *tokens;
    GPtrArray *names;   /* of const char *: what the console is called, besides its addresses */
    bool secure;        /* browsers reach it by TLS, its own or a proxy's */
    const char *cookie; /* its name */
};

/* Checks Host, against DNS rebinding, and Origin, against other sites' pages. */
bool access_check_site(const struct access *access, struct call *call);
/* Fills in the call's holder, from a bearer token or a session's cookie. */
bool access_identify(const struct access *access, struct call *call);

/* Fills in the holder too, and sets the cookie. */
bool access_sign_in(const struct access *access, struct call *call, const char *token);
void access_sign_out(const struct access *access, struct call *call);
