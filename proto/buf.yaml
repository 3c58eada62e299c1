version: v2
lint:
  use:
    - STANDARD
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_SERVICE
  except:
    # The service is `actorpool.v1.Pool`.
    - SERVICE_SUFFIX
