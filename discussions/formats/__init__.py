"""Who speaks when, and what each speaker sees. Pure: no Django, network or clock."""
