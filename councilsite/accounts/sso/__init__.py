"""Single sign-on by OpenID Connect. allauth speaks the protocol; who gets in is decided here."""
