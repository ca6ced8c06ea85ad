#include "console/access.h"

#include <string.h>

#define BEARER "Bearer "

/* Of "NAME:PORT", without brackets; NULL when it is no such thing. */
static const char *name_in(struct arena *arena, const char *authority)
{
    g_autofree char *name = NULL;
    if (strpbrk(authority, "/@?#%") ||
        !g_uri_split(arena_printf(arena, "//%s", authority), G_URI_FLAGS_NONE, NULL, NULL, &name,
                     NULL, NULL, NULL, NULL, NULL))
        return NULL;
    return arena_strdup(arena, name);
}

/* Nobody else can make an address, or localhost, lead here. */
static bool is_ours(const struct access *access, const char *name)
{
    bool ours = g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0;
    for (size_t i = 0; i < access->names->len; i++)
        ours |= g_ascii_strcasecmp(name, access->names->pdata[i]) == 0;
    return ours;
}

bool access_check_site(const struct access *access, struct call *call)
{
    const struct request *request = &call->request;
    const char *name = request->host ? name_in(call->arena, request->host) : NULL;
    if (!name)
        return call_refuse(call, 400, "Host", "the request has no valid Host header");
    if (!is_ours(access, name))
        return call_refuse(
            call, 403, "Host",
            "this console is not called '%s'; if it should be, start it with --server-name", name);
    const char *own =
        arena_printf(call->arena, "%s://%s", access->secure ? "https" : "http", request->host);
    if (request->origin && g_ascii_strcasecmp(request->origin, own) != 0)
        return call_refuse(call, 403, "Origin",
                           "a page from %s cannot use the console at %s; a proxy must pass the "
                           "Host header on, and needs --behind-proxy",
                           request->origin, own);
    return true;
}

/* NULL when the request has none. */
static const char *session_of(const struct access *access, const struct call *call)
{
    g_auto(GStrv) cookies = g_strsplit(call->request.cookie ? call->request.cookie : "", ";", -1);
    const char *prefix = arena_printf(call->arena, "%s=", access->cookie);
    for (char **cookie = cookies; *cookie; cookie++)
        if (g_str_has_prefix(g_strstrip(*cookie), prefix))
            return arena_strdup(call->arena, *cookie + strlen(prefix));
    return NULL;
}

static int64_t now_s(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

static bool admit(struct call *call, const struct holder *holder, const char *field,
                  const char *otherwise)
{
    if (!holder)
        return call_refuse(call, 401, field, "%s", otherwise);
    call->holder = arena_strdup(call->arena, holder->name);
    call->may_operate = holder->may_operate;
    return true;
}

bool access_identify(const struct access *access, struct call *call)
{
    const struct request *request = &call->request;
    /* A proxy's own scheme, such as Basic, may come with our cookie. */
    if (request->authorization &&
        g_ascii_strncasecmp(request->authorization, BEARER, strlen(BEARER)) == 0) {
        char *token = arena_strdup(call->arena, request->authorization + strlen(BEARER));
        return admit(call, tokens_find(access->tokens, g_strstrip(token)), "Authorization",
                     "that token is not valid");
    }
    const char *secret = session_of(access, call);
    if (!admit(call, secret ? tokens_find_session(access->tokens, secret, now_s()) : NULL,
               "Authorization", "sign in, or send the header 'Authorization: Bearer TOKEN'"))
        return false;
    return request->origin || g_str_equal(request->method, "GET") ||
           call_refuse(call, 403, "Origin",
                       "a %s that relies on a cookie needs an Origin header; scripts should send a "
                       "bearer token",
                       request->method);
}

static void set_cookie(const struct access *access, struct call *call, const char *secret,
                       int lifetime_s)
{
    g_string_append_printf(
        call->reply.headers,
        "Set-Cookie: %s=%s; Path=/api/; Max-Age=%d; HttpOnly; SameSite=Strict%s\r\n",
        access->cookie, secret, lifetime_s, access->secure ? "; Secure" : "");
}

bool access_sign_in(const struct access *access, struct call *call, const char *token)
{
    token = g_strstrip(arena_strdup(call->arena, token));
    if (!admit(call, tokens_find(access->tokens, token), "token", "that token is not valid"))
        return false;
    g_autofree char *secret = tokens_open_session(access->tokens, token, now_s());
    set_cookie(access, call, secret, SESSION_LIFETIME_S);
    return true;
}

void access_sign_out(const struct access *access, struct call *call)
{
    const char *secret = session_of(access, call);
    if (secret)
        tokens_close_session(access->tokens, secret);
    set_cookie(access, call, "", 0);
}
