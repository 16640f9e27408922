name: format1
storage: storage
