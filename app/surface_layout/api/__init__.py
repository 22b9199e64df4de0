"""Each job's options and reply. The service, the command line and the library all go through here."""
